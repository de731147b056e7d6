#include "engine/chain.h"

#include "engine/speed.h"

#include <algorithm>
#include <numeric>

namespace blindspot {

Chain::Chain(const Program &program)
    : keptBefore_(program.stepNodes().size() + 1), secondsBefore_(keptBefore_.size()), crossing_(keptBefore_.size()) {
    const Graph &graph = program.graph();
    const std::vector<size_t> &nodes = program.stepNodes();
    std::vector<ValueId> owner(graph.values.size());
    std::iota(owner.begin(), owner.end(), 0);
    std::vector<size_t> born(graph.values.size(), NoValue);
    std::vector<size_t> lastRead(graph.values.size());
    std::vector<bool> isKept(graph.values.size());
    for (size_t position = 0; position < nodes.size(); ++position) {
        const Node &node = graph.nodes[nodes[position]];
        const Cost &cost = program.cost(nodes[position]);
        for (const ValueId input : program.inputs(nodes[position]))
            lastRead[owner[input]] = position;
        for (const ValueId output : node.outputs) {
            if (cost.isView)
                owner[output] = owner[node.input()];
            else
                born[output] = position;
        }
        int64_t kept = 0;
        if (program.isDifferentiated(nodes[position])) {
            kept = cost.keptBytes;
            for (const ValueId value : cost.keptValues) {
                if (born[owner[value]] != NoValue && !isKept[owner[value]])
                    kept += graph[owner[value]].bytes();
                isKept[owner[value]] = true;
            }
        }
        keptBefore_[position + 1] = keptBefore_[position] + kept;
        secondsBefore_[position + 1] = secondsBefore_[position] + NominalSpeed.secondsFor(cost.forward);
    }
    for (ValueId value = 0; value < born.size(); ++value) {
        if (born[value] != NoValue)
            crossing_[born[value]].push_back({lastRead[value], graph[value].bytes()});
    }
}

const std::vector<Segment> &Chain::cut(size_t first, size_t last, int64_t cap) {
    const auto [known, isNew] = cuts_.try_emplace({first, last, cap});
    std::vector<Segment> &segments = known->second;
    if (!isNew)
        return segments;
    std::vector<int64_t> best(last + 1, INT64_MAX);
    std::vector<size_t> previous(last + 1);
    best[first] = 0;
    for (size_t end = first + 1; end <= last; ++end) {
        int64_t leaving = 0;
        for (size_t begin = end; begin-- > first;) {
            if (begin + 1 < end && keptBytes(begin, end) > cap)
                break;
            for (const auto &[lastRead, bytes] : crossing_[begin])
                leaving += lastRead >= end ? bytes : 0;
            if (best[begin] + leaving <= best[end]) {
                best[end] = best[begin] + leaving;
                previous[end] = begin;
            }
        }
    }
    for (size_t end = last; end > first; end = previous[end])
        segments.push_back({previous[end], end, end != last});
    std::ranges::reverse(segments);
    return segments;
}

} // namespace blindspot
