#include "engine/planner.h"

#include "engine/speed.h"

#include <algorithm>
#include <numeric>

namespace blindspot {
namespace {

/// What dropping or cutting at each position of Program::stepNodes() would cost.
class Chain {
public:
    explicit Chain(const Program &program)
        : keptBefore_(program.stepNodes().size() + 1), secondsBefore_(keptBefore_.size()),
          crossing_(keptBefore_.size()) {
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

    size_t size() const { return keptBefore_.size() - 1; }
    int64_t keptBytes(size_t begin, size_t end) const { return keptBefore_[end] - keptBefore_[begin]; }
    double seconds(size_t begin, size_t end) const { return secondsBefore_[end] - secondsBefore_[begin]; }

    /// Segments that each keep at most `cap`, cut where the least memory passes from one to a later one.
    std::vector<Segment> cut(int64_t cap) const {
        std::vector<int64_t> best(size() + 1, INT64_MAX);
        std::vector<size_t> previous(size() + 1);
        best[0] = 0;
        for (size_t end = 1; end <= size(); ++end) {
            int64_t leaving = 0;
            for (size_t begin = end; begin-- > 0;) {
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
        std::vector<Segment> segments;
        for (size_t end = size(); end > 0; end = previous[end])
            segments.push_back({end, true});
        std::ranges::reverse(segments);
        return segments;
    }

private:
    struct Crossing {
        size_t lastRead;
        int64_t bytes;
    };

    std::vector<int64_t> keptBefore_;
    std::vector<double> secondsBefore_;
    std::vector<std::vector<Crossing>> crossing_;
};

class Search {
public:
    Search(const Program &program, int64_t lossBytes, int64_t allowedBytes)
        : program_(program), lossBytes_(lossBytes), allowedBytes_(allowedBytes), chain_(program) {}

    StepPlan run() {
        if (consider({{chain_.size(), false}}))
            return best_;
        constexpr int Caps = 14;
        int64_t cap = chain_.keptBytes(0, chain_.size());
        for (int attempt = 0; attempt < Caps && cap > 0; ++attempt) {
            cap = cap * 2 / 3;
            const std::vector<Segment> segments = chain_.cut(cap);
            // Recomputing the last segment would save nothing, so both orders keep it first.
            std::vector<size_t> order(segments.size());
            std::iota(order.rbegin(), order.rend(), 0);
            if (!consider(keeping(segments, order, 1)))
                continue;
            keepAsManyAsFit(segments, order);
            std::ranges::stable_sort(order.begin() + 1, order.end(), std::greater(),
                                     [&](size_t segment) { return secondsPerByte(segments, segment); });
            keepAsManyAsFit(segments, order);
        }
        return best_;
    }

private:
    double secondsPerByte(const std::vector<Segment> &segments, size_t index) const {
        const size_t begin = index == 0 ? 0 : segments[index - 1].end;
        return chain_.seconds(begin, segments[index].end) /
               static_cast<double>(chain_.keptBytes(begin, segments[index].end) + 1);
    }

    static std::vector<Segment> keeping(std::vector<Segment> segments, const std::vector<size_t> &order, size_t count) {
        for (size_t index = 0; index < count; ++index)
            segments[order[index]].isRecomputed = false;
        return segments;
    }

    void keepAsManyAsFit(const std::vector<Segment> &segments, const std::vector<size_t> &order) {
        size_t fits = 1;
        size_t tooMany = order.size();
        while (fits + 1 < tooMany) {
            const size_t count = (fits + tooMany) / 2;
            (consider(keeping(segments, order, count)) ? fits : tooMany) = count;
        }
    }

    /// Returns whether the segments fit, and remembers them if they are the best so far.
    bool consider(const std::vector<Segment> &segments) {
        StepPlan plan{gradientSchedule(program_, segments), {}};
        plan.forecast = simulate(program_, plan.schedule, lossBytes_);
        const auto rank = [&](const Forecast &forecast) {
            return std::pair(std::max(forecast.peakBytes, allowedBytes_),
                             NominalSpeed.secondsFor(forecast.repeatedWork));
        };
        const bool fits = plan.forecast.peakBytes <= allowedBytes_;
        if (best_.schedule.empty() || rank(plan.forecast) < rank(best_.forecast))
            best_ = std::move(plan);
        return fits;
    }

    const Program &program_;
    int64_t lossBytes_;
    int64_t allowedBytes_;
    Chain chain_;
    StepPlan best_;
};

} // namespace

StepPlan planStep(const Program &program, int64_t lossBytes, int64_t allowedBytes) {
    return Search(program, lossBytes, allowedBytes).run();
}

} // namespace blindspot
