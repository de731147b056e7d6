#include "graph/parts/stencil.h"

#include "graph/convolution.h"

#include <ATen/div_rtn.h>

#include <algorithm>
#include <ranges>

namespace blindspot {
namespace {

std::optional<Stencil> stencilWith(const Shape &taps, const Convolution &settings, double fill) {
    if (!arePositive(taps) || !arePositive(settings.stride) || !arePositive(settings.dilation))
        return {};
    Stencil stencil{.fill = fill};
    for (size_t axis = 0; axis < 2; ++axis)
        stencil.slides[axis] = {settings.dilation[axis] * (taps[axis] - 1), settings.stride[axis],
                                settings.padding[axis]};
    return stencil;
}

std::optional<Stencil> poolStencil(const Graph &graph, const Node &node) {
    const Shape taps = perAxis(node.integers("kernel_size"), 2);
    const bool isMaximum = node.is({"max_pool2d"});
    const Convolution settings{.stride = node.integers("stride").empty() ? taps : perAxis(node.integers("stride"), 2),
                               .padding = perAxis(node.integers("padding"), 2),
                               .dilation = isMaximum ? perAxis(node.integers("dilation"), 2) : Shape{1, 1}};
    const std::optional<Stencil> stencil =
        stencilWith(taps, settings, isMaximum ? -std::numeric_limits<double>::infinity() : 0);
    for (size_t axis = 0; stencil && !isMaximum && axis < 2; ++axis) {
        // An average must count every tap.
        const Slide &slide = stencil->slides[axis];
        const int64_t counted = graph[node.input()].sizes[axis + 2] + slide.padding;
        if ((slide.padding > 0 && !node.literal("count_include_pad").toBool()) ||
            slide.reads({0, graph[node.output()].sizes[axis + 2]}).end > counted)
            return {};
    }
    return stencil;
}

} // namespace

Span Slide::readersOf(Span inputs) const {
    return {div_rtn(inputs.begin + padding - reach + stride - 1, stride),
            div_rtn(inputs.end - 1 + padding, stride) + 1};
}

std::optional<Stencil> Stencil::of(const Graph &graph, const Node &node) {
    const std::optional<Convolution> settings = Convolution::of(graph, node);
    if ((!settings && !node.is({"max_pool2d", "avg_pool2d"})) || graph[node.input()].rank() != 4 ||
        !at::isFloatingType(graph[node.input()].dtype))
        return {};
    if (!settings)
        return poolStencil(graph, node);
    const Value &weight = graph[node.tensor("weight")];
    return settings->isTransposed ? std::nullopt : stencilWith({weight.size(2), weight.size(3)}, *settings, 0);
}

Node withPadding(Node node, const Shape &padding) {
    if (node.literal("padding").isString())
        node.op = findOperator("aten::conv2d");
    node.argument("padding") = Argument::of(padding);
    return node;
}

std::optional<Separation> placeByPlace(const Graph &graph, const Node &node, size_t lead, int64_t axis) {
    const std::vector<ValueId> inputs = node.inputs();
    const int64_t places = graph[inputs[lead]].size(axis);
    if (places < 2 || node.is({"reshape", "write_view"})) // The second has its strides among its arguments.
        return {};
    std::optional<Separation> separation = separate(graph, node, lead, axis, places);
    if (!separation || graph[node.output()].size(separation->outputAxis) != places ||
        separation->inputAxes[lead] != axis)
        return {};
    for (size_t position = 0; position < inputs.size(); ++position) {
        if (const ViewAxis own = separation->inputAxes[position]; own && graph[inputs[position]].size(*own) != places)
            return {};
    }
    return separation;
}

void addCallOnParts(Graph &graph, Node node) {
    if (node.is({"reshape", "expand"}))
        node.arguments[1] = Argument::of(graph[node.output()].sizes);
    graph.nodes.push_back(std::move(node));
}

ValueId addNarrow(Graph &graph, ValueId value, int64_t axis, Span places, const std::string &module) {
    Shape sizes = graph[value].sizes;
    if (std::exchange(sizes.at(static_cast<size_t>(axis)), places.size()) == places.size())
        return value;
    return graph.addCall(
        "aten::narrow",
        {Argument::tensor(value), Argument::of(axis), Argument::of(places.begin), Argument::of(places.size())},
        graph.addValue(graph[value].dtype, sizes), module);
}

ValueId addCrop(Graph &graph, ValueId value, const std::vector<Span> &places, double fill, const std::string &module) {
    Shape sizes;
    Shape pads;
    for (size_t axis = 0; axis < places.size(); ++axis) {
        sizes.push_back(places[axis].size());
        pads.insert(pads.begin(), {-places[axis].begin, places[axis].end - graph[value].sizes[axis]});
    }
    return graph.addCall("aten::constant_pad_nd", {Argument::tensor(value), Argument::of(pads), Argument::of(fill)},
                         graph.addValue(graph[value].dtype, sizes), module);
}

std::vector<Span> allPlacesOf(const Value &value) {
    std::vector<Span> places;
    for (const int64_t size : value.sizes)
        places.push_back({0, size});
    return places;
}

} // namespace blindspot
