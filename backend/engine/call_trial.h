#pragma once

#include "engine/program.h"

namespace blindspot {

/// The strides of each of a call's tensors, or nothing where there is no tensor.
using Strides = std::vector<std::optional<Shape>>;

/// How the tensors that a call is given are laid out.
struct CallLayout {
    Strides inputs;
    Strides outputGradients;  ///< Empty for a forward pass alone.
    std::optional<Shape> sum; ///< Of what the first input has received from other calls.
};

/// What one call gave for made-up numbers, which are the same in every trial of that layout.
struct CallTrial {
    Strides outputs;
    Strides inputGradients;
    Tensors samples; ///< Some thousand elements of each output and gradient, on the CPU.

    /// Whether every output and gradient is within `tolerance` of the reference's, as a share of its L2 norm.
    bool agreesWith(const CallTrial &reference, double tolerance) const;
};

/// Runs `kernel`, which is for `node`, on its own. Throws what the kernel throws.
CallTrial runTrial(const Program &program, const Node &node, const Kernel &kernel, const CallLayout &layout);

/// What every trial passes as the node's input at `position`.
at::Tensor trialInput(const Program &program, const Node &node, size_t position, const Shape &strides);

} // namespace blindspot
