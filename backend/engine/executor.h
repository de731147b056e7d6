#pragma once

#include "core/phase.h"
#include "engine/schedule.h"

namespace blindspot {

/// Takes the logits, and returns the loss's gradient with respect to them if the schedule goes on backwards.
using OutputHandler = std::function<at::Tensor(const at::Tensor &logits)>;

/// Called between nodes, with the phase of what comes next. It throws to stop the work, and may wait to pause it.
using StopCheck = std::function<void(Phase)>;

/// Is shown what passes through each node.
class Probe {
public:
    virtual ~Probe() = default;

    virtual void afterForward(size_t node, const Tensors &outputs) = 0;
    /// Tensors are undefined where there is no gradient.
    virtual void beforeBackward(size_t node, const Tensors &outputGradients) = 0;
    /// With all that the inputs have received so far.
    virtual void afterBackward(size_t node, const Tensors &inputGradients) = 0;
};

struct PassOptions {
    /// By input, for a program with independent rows. An input that has its row here is not run, and gets no gradient.
    Tensors knownRows;
    Probe *probe = nullptr;
    /// For a schedule that goes view by view: the loss's gradient with respect to that view's row of the logits.
    std::function<at::Tensor(size_t view, const at::Tensor &row)> onRow;
};

/// One run through a schedule. Everything that it holds is freed with it, so no graph outlives its step.
class Executor {
public:
    /// `values` is indexed by ValueId. `seed` decides what random operators draw, the same when they are recomputed.
    Executor(const Program &program, Tensors values, uint64_t seed, PassOptions options = {});

    void run(const Schedule &schedule, const OutputHandler &onOutput, const StopCheck &checkStop);

    /// Runs the nodes of a step as PyTorch would, and gives the output with its history.
    at::Tensor runUnderAutograd(const StopCheck &checkStop);

    Tensors takeValues() { return std::move(values_); }
    /// Undefined if no gradient reached the value.
    at::Tensor takeGradient(ValueId value) { return std::move(gradients_[value]); }

private:
    void handOverRow(size_t view);
    bool skip(const Instruction &instruction);
    void seedIfRandom(size_t node) const;
    void forward(const Instruction &instruction);
    void backward(size_t node);
    void release(const Instruction &instruction);

    const Program &program_;
    Tensors values_;
    Tensors gradients_;
    std::vector<Pullback> pullbacks_;
    uint64_t seed_;
    PassOptions options_;
};

} // namespace blindspot
