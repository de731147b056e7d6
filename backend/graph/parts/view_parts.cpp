#include "graph/parts/view_parts.h"

#include "graph/parts/stencil.h"

namespace blindspot {

std::vector<ValueId> &ViewParts::of(ValueId whole, int64_t axis) {
    Shape sizes = graph_[whole].sizes;
    sizes.at(static_cast<size_t>(axis)) /= views_;
    std::vector<ValueId> &parts = parts_[{whole, axis}];
    while (std::ssize(parts) < views_)
        parts.push_back(graph_.addValue(graph_[whole].dtype, sizes));
    return parts;
}

void ViewParts::addCall(Node node, const Separation &separation, size_t view) {
    size_t position = 0;
    node.replaceInputs([&](ValueId input) {
        const ViewAxis axis = separation.inputAxes[position++];
        if (axis && !has(input, *axis))
            graph_.nodes.push_back(makeNode("aten::chunk",
                                            {Argument::tensor(input), Argument::of(views_), Argument::of(*axis)},
                                            of(input, *axis), node.module));
        return axis ? of(input, *axis)[view] : input;
    });
    for (ValueId &output : node.outputs)
        output = of(output, separation.outputAxis)[view];
    addCallOnParts(graph_, std::move(node));
}

} // namespace blindspot
