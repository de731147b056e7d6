#pragma once

#include "graph/graph.h"

// The engine keeps images channels-last, and passes on views as they come. ATen's kernels are not all right for such
// strides, so only the operators that the operator table has proven get them. All others get contiguous tensors.
namespace blindspot {

/// Whether the call only changes the sizes and strides by which its input is read.
bool isView(const Node &node);

/// Whether the call may be given its inputs and gradients with any strides.
bool takesAnyLayout(const Node &node, at::Device device);

/// Whether ATen's backward pass is known to be wrong for some channels-last tensors. The node needs no arguments.
bool mishandlesChannelsLast(const Node &node, at::Device device);

/// Contiguous, and with the usual strides on axes of size 1 too, from which ATen guesses a memory format.
at::Tensor strictlyContiguous(const at::Tensor &tensor);

/// Has autograd make the gradient of each output strictlyContiguous() before the call's backward pass gets it.
void keepGradientsContiguous(const Tensors &outputs);

} // namespace blindspot
