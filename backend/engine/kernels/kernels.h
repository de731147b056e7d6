#pragma once

#include "engine/program.h"

// Each maker returns null for a node that it has no rule for, or cannot prove its rule for.
namespace blindspot {

/// Convolutions, and linear layers with prepared weights, if the weights get no gradient. They keep nothing.
std::unique_ptr<Kernel> makeConvolutionKernel(const Program &program, const Node &node);
/// Whether its kernel can take the weights as FilterWeights.
bool canPrepareWeights(const Graph &graph, const Node &node);
/// For a node whose kernel has prepared its weights: the same kernel with other weights.
std::unique_ptr<Kernel> makePreparedConvolutionKernel(const Program &program, const Node &node,
                                                      const at::Tensor &weight);

/// blindspot::linear_of_rows and 1x1 convolutions with a stride, on the CPU. Their product reads and writes the rows
/// where they lie.
std::unique_ptr<Kernel> makePickedRowsKernel(const Program &program, const Node &node,
                                             const std::shared_ptr<FilterWeights> &weights);

/// relu and _add_relu. They keep one bit an element, or one byte where the kernels are portable.
std::unique_ptr<Kernel> makeReluKernel(const Program &program, const Node &node);
std::unique_ptr<Kernel> makePortableReluKernel(const Program &program, const Node &node);

/// max_pool2d. It keeps each winner's place in its window.
std::unique_ptr<Kernel> makeMaxPoolKernel(const Program &program, const Node &node);

/// blindspot::sample_sum. It keeps its inputs, and never holds all the samples.
std::unique_ptr<Kernel> makeSamplerKernel(const Program &program, const Node &node);
std::unique_ptr<Kernel> makePortableSamplerKernel(const Program &program, const Node &node);

/// blindspot::gather_add. It keeps its inputs, and never holds all the gathered rows.
std::unique_ptr<Kernel> makeGatherKernel(const Program &program, const Node &node);
std::unique_ptr<Kernel> makePortableGatherKernel(const Program &program, const Node &node);

/// Reshapes, slices, splits and blindspot::paste. A slice adds its gradient into its part of the input's, where
/// autograd pads it with zeros first.
std::unique_ptr<Kernel> makeViewKernel(const Program &program, const Node &node);

/// GELU and SiLU on the CPU. They work in place and keep their slope, so the backward pass is one product.
std::unique_ptr<Kernel> makeActivationKernel(const Program &program, const Node &node);

/// layer_norm on the CPU. Its backward pass works in place.
std::unique_ptr<Kernel> makeLayerNormKernel(const Program &program, const Node &node);

/// The two halves of squeeze-and-excite. A mean adds its gradient into the input's. On the CPU, a product with a gate
/// for each channel finds both gradients in one pass, in place.
std::unique_ptr<Kernel> makeMeanKernel(const Program &program, const Node &node);
std::unique_ptr<Kernel> makeGateKernel(const Program &program, const Node &node);

/// scaled_dot_product_attention and blindspot::attend on the CPU. They keep no scores.
std::unique_ptr<Kernel> makeAttentionKernel(const Program &program, const Node &node);

/// Average pooling, which needs only its input's shape.
std::unique_ptr<Kernel> makeAveragePoolKernel(const Program &program, const Node &node);

/// Any operator, through LibTorch's dispatcher and autograd. Never null.
std::unique_ptr<Kernel> makeAutogradKernel(const Program &program, const Node &node);

/// The plain route: any operator through ATen's kernels, with contiguous inputs, outputs and gradients. Never null.
std::unique_ptr<Kernel> makePlainKernel(const Program &program, const Node &node);

} // namespace blindspot
