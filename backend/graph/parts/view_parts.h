#pragma once

#include "graph/view_axis.h"

#include <map>

namespace blindspot {

/// The views' parts of a graph's values, by the axis along which those are cut.
class ViewParts {
public:
    ViewParts(Graph &graph, int64_t views) : graph_(graph), views_(views) {}

    bool has(ValueId whole, int64_t axis) const { return parts_.contains({whole, axis}); }
    /// If they are new, no call makes them yet.
    std::vector<ValueId> &of(ValueId whole, int64_t axis);
    /// Appends the call for one view. Inputs that have no parts yet are cut first.
    void addCall(Node node, const Separation &separation, size_t view);

private:
    Graph &graph_;
    int64_t views_;
    std::map<std::pair<ValueId, int64_t>, std::vector<ValueId>> parts_;
};

} // namespace blindspot
