#pragma once

#include "engine/program.h"

#include <map>

// Each maker returns null for a node that it has no rule for, or cannot prove its rule for.
namespace blindspot {

class Convolver;

/// Prepared weights, shared by the nodes that repeat one layer for each view.
using ConvolverCache = std::multimap<ValueId, std::shared_ptr<Convolver>>;

/// Convolutions whose weights get no gradient. They keep nothing.
std::unique_ptr<Kernel> makeConvolutionKernel(const Program &program, const Node &node, ConvolverCache &cache);
/// For a node whose kernel has prepared its weights: the same kernel with other weights.
std::unique_ptr<Kernel> makePreparedConvolutionKernel(const Program &program, const Node &node,
                                                      const at::Tensor &weight);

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

/// select, slice and narrow. They add their gradient into their part of the input's, where autograd pads it with zeros
/// first.
std::unique_ptr<Kernel> makeSliceKernel(const Program &program, const Node &node);

/// Average pooling, which needs only its input's shape.
std::unique_ptr<Kernel> makeAveragePoolKernel(const Program &program, const Node &node);

/// Any operator, through LibTorch's dispatcher and autograd. Never null.
std::unique_ptr<Kernel> makeAutogradKernel(const Program &program, const Node &node);

/// The plain route: any operator through ATen's kernels, with contiguous inputs, outputs and gradients. Never null.
std::unique_ptr<Kernel> makePlainKernel(const Program &program, const Node &node);

} // namespace blindspot
