#pragma once

#include "engine/planner.h"

namespace blindspot {

/// What the engine must know of the memory around it.
struct MemoryBudget {
    int64_t budgetBytes = INT64_MAX; ///< For everything, the rest of this struct included.
    int64_t fixedBytes = 0;          ///< Held throughout: libraries, the caller's tensors, and weights but for Plan's.
    int64_t lossBytes = 0;           ///< What the loss needs beside the logits and their gradient.
    int64_t betweenStepsBytes = 0;   ///< What the caller needs while no step runs, gradients included.
    int64_t peakSoFarBytes = 0;      ///< What loading the model took.
    double slackShare = 0;           ///< Of a step's tensors: what the allocator loses to pages that are partly used.
    bool prefersLeanest = false;     ///< Over the fastest plan that fits.
    bool isForwardOnly = false;      ///< No gradient will be taken.
    ByView byView = ByView::Never;   ///< A plan that goes by view needs PassOptions::onRow.
};

struct Plan {
    StepPlan step;
    int64_t peakBytes = 0;      ///< All told.
    int64_t cachedBytes = 0;    ///< Computed once, and held for every step.
    double recomputedShare = 0; ///< Of the forward pass's work.
    /// Otherwise the weights are laid out for the backward pass each time that they are read.
    bool keepsBackwardWeights = true;
    int64_t backwardWeightBytes = 0;
};

/// The fastest plan for all that a job holds, within the budget. If there is none, the one that needs the least.
Plan planMemory(const Program &program, const MemoryBudget &memory);

/// One whose steps need a quarter less than those of `plan` if there is one, and otherwise any less.
std::optional<Plan> planLeaner(const Program &program, const MemoryBudget &memory, const Plan &plan);

} // namespace blindspot
