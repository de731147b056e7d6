#pragma once

#include "engine/engine.h"

namespace blindspot {

/// Takes a gradient under a plan that goes view by view. A row's gradient is then needed before the later rows are
/// known, so those of the pass before stand in for them. It is checked once all are known.
class RowGradients {
public:
    /// The logits of a pass that the loss has seen.
    void remember(const at::Tensor &logits) { rows_ = logits.clone(); }
    /// Whether a row's gradient has proved to depend on the other rows. Such a gradient takes two passes.
    bool doRowsMix() const { return doRowsMix_; }

    /// As Engine::gradient(). The first and the last call of `lossGradient` get true logits.
    Tensors take(const Engine &engine, const Tensors &views, uint64_t seed, const OutputHandler &lossGradient,
                 PassOptions options);

private:
    at::Tensor rows_;
    bool doRowsMix_ = false;
};

} // namespace blindspot
