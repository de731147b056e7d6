#pragma once

#include "engine/chain.h"
#include "engine/simulation.h"

namespace blindspot {

/// Whether views that never mix may go forward and back one at a time. The loss is then taken once more for each.
enum class ByView : uint8_t {
    Never,
    ToSaveMemory, ///< The first gradient costs another forward pass, and it may be the only one.
    IfCheap
};

struct StepPlan {
    Schedule schedule;
    Forecast forecast;
    double extraSeconds = 0; ///< At the nominal speed, over keeping everything.
    bool isByView = false;
    bool isNested = false; ///< Some calls are recomputed twice.
};

class Planner {
public:
    /// `lossBytes` is what the loss needs beside the logits and their gradient.
    Planner(const Program &program, int64_t lossBytes, ByView byView = ByView::Never);

    /// The checkpointing that costs least time while a step's tensors stay within `allowedBytes`.
    /// If none does, the one that needs the least memory.
    StepPlan within(int64_t allowedBytes, bool laysOutWeights = false);

private:
    using Passes = std::vector<Pass>;

    void search(const Passes &whole);
    void searchNested(const Passes &whole);
    Passes cut(Passes passes, int64_t cap);
    bool keepWhatFits(const Passes &passes);
    bool consider(const Passes &passes);

    const Program &program_;
    StepExtras extras_;
    ByView byView_;
    Chain chain_;
    double byViewSeconds_ = 0;
    int64_t allowedBytes_ = 0;
    StepPlan best_;
};

} // namespace blindspot
