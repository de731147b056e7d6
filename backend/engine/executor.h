#pragma once

#include "core/phase.h"
#include "engine/schedule.h"

namespace blindspot {

/// Takes the logits, and returns the loss's gradient with respect to them if the schedule goes on backwards.
using OutputHandler = std::function<at::Tensor(const at::Tensor &logits)>;

/// Called between nodes, with the phase of what comes next. It throws to stop the work, and may wait to pause it.
using StopCheck = std::function<void(Phase)>;

/// One run through a schedule. Everything that it holds is freed with it, so no graph outlives its step.
class Executor {
public:
    /// `values` is indexed by ValueId. `seed` decides what random operators draw, the same when they are recomputed.
    Executor(const Program &program, Tensors values, uint64_t seed);

    void run(const Schedule &schedule, const OutputHandler &onOutput, const StopCheck &checkStop);

    Tensors takeValues() { return std::move(values_); }
    /// Undefined if no gradient reached the value.
    at::Tensor takeGradient(ValueId value) { return std::move(gradients_[value]); }

private:
    void forward(const Instruction &instruction);
    void backward(size_t node);
    void release(const Instruction &instruction);

    const Program &program_;
    Tensors values_;
    Tensors gradients_;
    std::vector<Pullback> pullbacks_;
    uint64_t seed_;
};

} // namespace blindspot
