#include "engine/planner.h"

#include "engine/speed.h"

#include <algorithm>

namespace blindspot {
namespace {

constexpr int Caps = 16;
/// What taking a loss costs, besides six passes over the logits.
constexpr double LossSeconds = 1e-3;
/// Of a step's time. Tensors that are reused sooner win about this much back.
constexpr double CheapShare = 0.02;

/// Each is two thirds of the one before.
std::vector<int64_t> capsFor(const Chain &chain, const std::vector<Pass> &passes) {
    int64_t cap = 0;
    for (const Pass &pass : passes)
        cap = std::max(cap, chain.keptBytes(pass.segments.front().begin, pass.segments.back().end));
    std::vector<int64_t> caps;
    while (caps.size() < Caps && cap > 0)
        caps.push_back(cap = cap * 2 / 3);
    return caps;
}

/// A segment of a pass.
using SegmentPlace = std::pair<size_t, size_t>;

std::vector<Pass> keeping(std::vector<Pass> passes, std::span<const SegmentPlace> kept) {
    for (const auto &[pass, segment] : kept)
        passes[pass].segments[segment].isRecomputed = false;
    return passes;
}

} // namespace

Planner::Planner(const Program &program, int64_t lossBytes, ByView byView)
    : program_(program), extras_{lossBytes}, byView_(program.viewRuns().size() > 1 ? byView : ByView::Never),
      chain_(program) {
    const Work loss{0, 6 * static_cast<double>(program.graph()[program.graph().output].bytes())};
    byViewSeconds_ = static_cast<double>(program.viewRuns().size()) * (LossSeconds + NominalSpeed.secondsFor(loss)) +
                     (byView == ByView::ToSaveMemory ? chain_.seconds(0, chain_.size()) : 0);
}

StepPlan Planner::within(int64_t allowedBytes, bool laysOutWeights) {
    extras_.laysOutWeights = laysOutWeights;
    allowedBytes_ = allowedBytes;
    best_ = {};
    std::vector<Passes> orders{{{{{0, chain_.size()}}}}};
    if (byView_ != ByView::Never) {
        Passes byView;
        for (const Program::ViewRun &run : program_.viewRuns())
            byView.push_back({{{run.begin, run.end}}, run.view});
        // A GPU would stand idle while the host waits for each loss.
        const bool isCheap =
            program_.device().is_cpu() && byViewSeconds_ < CheapShare * 2 * chain_.seconds(0, chain_.size());
        orders.insert(isCheap ? orders.begin() : orders.end(), byView);
    }
    if (consider(orders.front()))
        return best_;
    for (const Passes &whole : orders) {
        if (!consider(whole))
            search(whole);
    }
    for (const Passes &whole : orders) {
        if (best_.forecast.peakBytes > allowedBytes_)
            searchNested(whole);
    }
    return best_;
}

Planner::Passes Planner::cut(Passes passes, int64_t cap) {
    for (Pass &pass : passes)
        pass.segments = chain_.cut(pass.segments.front().begin, pass.segments.back().end, cap);
    return passes;
}

void Planner::search(const Passes &whole) {
    for (const int64_t cap : capsFor(chain_, whole))
        keepWhatFits(cut(whole, cap));
}

/// Few checkpoints last through the forward pass. More are made within a segment when it is recomputed.
void Planner::searchNested(const Passes &whole) {
    const std::vector<int64_t> caps = capsFor(chain_, whole);
    for (size_t outer = 0; outer < caps.size(); ++outer) {
        for (size_t inner = outer + 2; inner < std::min(outer + 8, caps.size()); inner += 2) {
            Passes passes = cut(whole, caps[outer]);
            for (Pass &pass : passes) {
                for (Segment &segment : pass.segments)
                    segment.inner = chain_.cut(segment.begin, segment.end, caps[inner]);
            }
            if (keepWhatFits(passes))
                break;
        }
    }
}

/// Returns false if the passes do not fit as they are.
bool Planner::keepWhatFits(const Passes &passes) {
    if (!consider(passes))
        return false;
    std::vector<SegmentPlace> order;
    for (size_t pass = 0; pass < passes.size(); ++pass) {
        for (size_t segment = 0; segment + 1 < passes[pass].segments.size(); ++segment)
            order.emplace_back(pass, segment);
    }
    const auto distanceFromEnd = [&](const SegmentPlace &place) {
        return passes[place.first].segments.size() - place.second;
    };
    const auto bytesPerSecond = [&](const SegmentPlace &place) {
        const Segment &segment = passes[place.first].segments[place.second];
        return static_cast<double>(chain_.keptBytes(segment.begin, segment.end)) /
               (chain_.seconds(segment.begin, segment.end) + 1e-12);
    };
    const auto keepFirstOnes = [&] {
        size_t fits = 0;
        for (size_t tooMany = order.size() + 1; fits + 1 < tooMany;) {
            const size_t count = (fits + tooMany) / 2;
            (consider(keeping(passes, std::span(order).first(count))) ? fits : tooMany) = count;
        }
    };
    std::ranges::stable_sort(order, {}, distanceFromEnd);
    keepFirstOnes();
    std::ranges::stable_sort(order, {}, bytesPerSecond);
    keepFirstOnes();
    return true;
}

/// Returns whether the passes fit, and remembers them if they are the best so far.
bool Planner::consider(const Passes &passes) {
    StepPlan plan{gradientSchedule(program_, passes)};
    plan.forecast = simulate(program_, plan.schedule, extras_);
    plan.isByView = passes.front().view != NoValue;
    plan.extraSeconds = NominalSpeed.secondsFor(plan.forecast.repeatedWork) +
                        NominalSpeed.secondsFor(plan.forecast.layOutWork) + (plan.isByView ? byViewSeconds_ : 0);
    for (const Pass &pass : passes) {
        for (const Segment &segment : pass.segments)
            plan.isNested = plan.isNested || (segment.isRecomputed && segment.inner.size() > 1);
    }
    const auto rank = [&](const StepPlan &one) {
        return std::pair(std::max(one.forecast.peakBytes, allowedBytes_), one.extraSeconds);
    };
    const bool fits = plan.forecast.peakBytes <= allowedBytes_;
    if (best_.schedule.empty() || rank(plan) < rank(best_))
        best_ = std::move(plan);
    return fits;
}

} // namespace blindspot
