#pragma once

#include <ATen/core/Tensor.h>

// sampleSum() and its gradients, in float or double, without ever storing a sample.
// On the CPU each thread writes its own part of a result, so they are the same whatever the number of threads.
namespace blindspot {

struct SamplerInputs {
    at::Tensor image; ///< Its channels must be adjacent in memory.
    at::Tensor grid;
    at::Tensor weights; ///< May be undefined.
    bool alignCorners = false;
};

at::Tensor fusedSampleSum(const SamplerInputs &inputs);

/// Adds the image's gradient into `sum`, whose channels must be adjacent in memory. The image itself is not read.
/// `outputGradient` is contiguous, here and below.
void addImageGradient(const SamplerInputs &inputs, const at::Tensor &outputGradient, const at::Tensor &sum);

/// The gradients of the grid and of the weights.
std::pair<at::Tensor, at::Tensor> pointGradients(const SamplerInputs &inputs, const at::Tensor &outputGradient);

} // namespace blindspot
