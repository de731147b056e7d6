#pragma once

#include "graph/graph.h"
#include "graph/parts/rects.h"
#include "graph/view_axis.h"

// What the cone and the tiles both need to know of a call: which places of its inputs a place of its output reads.
namespace blindspot {

/// A sliding window along one axis.
struct Slide {
    int64_t reach = 0; ///< From the first tap to the last.
    int64_t stride = 1;
    int64_t padding = 0;

    /// May lie partly in the padding.
    Span reads(Span outputs) const {
        return {outputs.begin * stride - padding, (outputs.end - 1) * stride - padding + reach + 1};
    }
    /// The outputs that read any of these. May lie partly outside the output.
    Span readersOf(Span inputs) const;
};

/// A convolution or a pool over the last two of four axes, whose padding acts as cells of one value would.
struct Stencil {
    std::array<Slide, 2> slides;
    double fill = 0;

    static std::optional<Stencil> of(const Graph &graph, const Node &node);
};

/// The stencil's call with another padding.
Node withPadding(Node node, const Shape &padding);

/// How `node` treats each place along `axis` of the input at position `lead` by itself, if it does.
/// It answers for no reshape, which may move part of an axis.
std::optional<Separation> placeByPlace(const Graph &graph, const Node &node, size_t lead, int64_t axis);

/// Appends `node`, whose inputs and outputs have been replaced by parts of them.
void addCallOnParts(Graph &graph, Node node);

/// A view of those places, unless they are all.
ValueId addNarrow(Graph &graph, ValueId value, int64_t axis, Span places, const std::string &module);
/// A copy of the given places of each axis, with `fill` for those outside the value.
ValueId addCrop(Graph &graph, ValueId value, const std::vector<Span> &places, double fill, const std::string &module);
std::vector<Span> allPlacesOf(const Value &value);

} // namespace blindspot
