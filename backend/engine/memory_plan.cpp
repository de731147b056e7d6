#include "engine/memory_plan.h"

#include "engine/speed.h"

#include <algorithm>

namespace blindspot {
namespace {

int64_t scaled(int64_t bytes, double factor) {
    return static_cast<int64_t>(std::min(static_cast<double>(bytes) * factor, 1e18));
}

class MemoryPlanner {
public:
    MemoryPlanner(const Program &program, const MemoryBudget &memory)
        : program_(program), memory_(memory), planner_(program, memory.lossBytes, memory.byView),
          once_(simulate(program, onceSchedule(program))),
          forwardSeconds_(NominalSpeed.secondsFor(simulate(program, forwardSchedule(program)).work)) {
        const Graph &graph = program.graph();
        for (size_t view = 0; view < graph.inputs.size(); ++view)
            cleanBytes_ += program.cleanInput(view) != NoValue ? graph[graph.inputs[view]].bytes() : 0;
    }

    /// Within `ownBytes` for a step and the backward weights, or without that, within the budget.
    Plan run(std::optional<int64_t> ownBytes) {
        if (memory_.isForwardOnly)
            return planWith(false, {});
        Plan keeping = planWith(true, ownBytes);
        const auto rank = [&](const Plan &plan) {
            const int64_t bytes = ownBytes ? std::max(ownBytesOf(plan), *ownBytes) : std::max(plan.peakBytes, limit());
            return std::pair(bytes, plan.step.extraSeconds);
        };
        const int64_t allowed = ownBytes.value_or(limit());
        const bool isFastest = rank(keeping).first == allowed && keeping.recomputedShare == 0;
        if (isFastest || keeping.backwardWeightBytes == 0)
            return keeping;
        const Plan lean = planWith(false, ownBytes);
        return rank(lean) < rank(keeping) ? lean : keeping;
    }

    static int64_t ownBytesOf(const Plan &plan) { return plan.step.forecast.peakBytes + plan.backwardWeightBytes; }

private:
    int64_t limit() const { return memory_.prefersLeanest ? 0 : memory_.budgetBytes; }

    Plan planWith(bool keepsBackward, std::optional<int64_t> ownBytes) {
        Plan plan{.cachedBytes = once_.remainingBytes,
                  .keepsBackwardWeights = keepsBackward,
                  .backwardWeightBytes = keepsBackward ? program_.placement().backwardBytes(false) : 0};
        const int64_t fixedBytes = memory_.fixedBytes + plan.backwardWeightBytes;
        const int64_t heldBytes = fixedBytes + once_.remainingBytes;
        const int64_t floorBytes = std::max({memory_.peakSoFarBytes, fixedBytes + cleanBytes_ + once_.peakBytes,
                                             heldBytes + memory_.betweenStepsBytes});
        const double swelling = 1 + memory_.slackShare;
        if (memory_.isForwardOnly)
            plan.step.forecast = simulate(program_, forwardSchedule(program_));
        else
            plan.step = planner_.within(ownBytes ? *ownBytes - plan.backwardWeightBytes
                                                 : scaled(std::max(limit(), floorBytes) - heldBytes, 1 / swelling),
                                        !keepsBackward);
        plan.peakBytes = std::max(floorBytes, heldBytes + scaled(plan.step.forecast.peakBytes, swelling));
        plan.recomputedShare =
            forwardSeconds_ > 0 ? NominalSpeed.secondsFor(plan.step.forecast.repeatedWork) / forwardSeconds_ : 0;
        return plan;
    }

    const Program &program_;
    const MemoryBudget &memory_;
    Planner planner_;
    Forecast once_;
    double forwardSeconds_;
    int64_t cleanBytes_ = 0;
};

} // namespace

Plan planMemory(const Program &program, const MemoryBudget &memory) { return MemoryPlanner(program, memory).run({}); }

std::optional<Plan> planLeaner(const Program &program, const MemoryBudget &memory, const Plan &plan) {
    const int64_t bytes = MemoryPlanner::ownBytesOf(plan);
    Plan leaner = MemoryPlanner(program, memory).run(bytes / 4 * 3);
    return MemoryPlanner::ownBytesOf(leaner) < bytes ? std::optional(std::move(leaner)) : std::nullopt;
}

} // namespace blindspot
