#include "graph/graph.h"

#include <algorithm>

namespace blindspot {

ValueId Graph::addValue(at::ScalarType dtype, Shape sizes) {
    values.push_back({dtype, std::move(sizes), {}, {}});
    return values.size() - 1;
}

ValueId Graph::addConstant(const at::Tensor &tensor) {
    values.push_back({tensor.scalar_type(), tensor.sizes().vec(), tensor.strides().vec(), tensor});
    return values.size() - 1;
}

ValueId Graph::addCall(std::string_view op, std::vector<Argument> arguments, ValueId result, std::string module) {
    nodes.push_back(makeNode(op, std::move(arguments), {result}, std::move(module)));
    return result;
}

ValueId Graph::addReshape(ValueId value, const Shape &sizes, const std::string &module) {
    return addCall("aten::reshape", {Argument::tensor(value), Argument::of(sizes)},
                   addValue(values[value].dtype, sizes), module);
}

ValueId Graph::addPermute(ValueId value, const Shape &order, const std::string &module) {
    Shape sizes;
    for (const int64_t axis : order)
        sizes.push_back(values[value].size(axis));
    return addCall("aten::permute", {Argument::tensor(value), Argument::of(order)},
                   addValue(values[value].dtype, sizes), module);
}

std::vector<size_t> Graph::producers() const {
    std::vector<size_t> producer(values.size(), NoValue);
    for (size_t index = 0; index < nodes.size(); ++index) {
        for (const ValueId value : nodes[index].outputs)
            producer[value] = index;
    }
    return producer;
}

std::vector<int> Graph::useCounts() const {
    std::vector<int> uses(values.size());
    ++uses.at(output);
    for (const Node &node : nodes) {
        for (const ValueId value : node.inputs())
            ++uses[value];
    }
    return uses;
}

void Graph::removeDeadCode() {
    std::vector<bool> isLive(values.size());
    isLive.at(output) = true;
    std::vector<Node> kept;
    for (size_t index = nodes.size(); index-- > 0;) {
        if (std::ranges::none_of(nodes[index].outputs, [&](ValueId value) -> bool { return isLive[value]; }))
            continue;
        for (const ValueId value : nodes[index].inputs())
            isLive[value] = true;
        kept.push_back(std::move(nodes[index]));
    }
    std::ranges::reverse(kept);
    nodes = std::move(kept);
    for (ValueId value = 0; value < values.size(); ++value) {
        if (!isLive[value])
            values[value].constant.reset();
    }
}

} // namespace blindspot
