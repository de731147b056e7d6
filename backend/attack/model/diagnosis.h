#pragma once

#include "engine/executor.h"

namespace blindspot {

/// Watches one gradient pass, and then says where it went wrong. Answers are sentences, or empty if it cannot tell.
class Diagnosis : public Probe {
public:
    explicit Diagnosis(const Program &program) : program_(program) {}

    void afterForward(size_t node, const Tensors &outputs) override;
    void beforeBackward(size_t node, const Tensors &outputGradients) override;
    void afterBackward(size_t node, const Tensors &inputGradients) override;

    std::string originOfNonFinite() const;
    /// `view` is a place among the graph's inputs.
    std::string causeOfZero(size_t view) const;

private:
    std::string describe(size_t node) const;

    const Program &program_;
    double arriving_ = 0; ///< The largest magnitude among the gradients of the node that is running backwards.
    bool wasFiniteSoFar_ = true;
    std::optional<size_t> firstNotANumber_;
    std::optional<size_t> firstToSpoil_;
    std::vector<std::pair<size_t, ValueId>> cuts_; ///< Nodes that passed nothing to an input, from the output back.
};

/// A sentence on why finite differences may disagree with the program's gradient.
std::string causeOfMismatch(const Program &program);

} // namespace blindspot
