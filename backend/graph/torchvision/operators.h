#pragma once

#include <ATen/core/Tensor.h>

namespace c10 {
class OperatorHandle;
}

// The worker does not link torchvision, so it has its own operators under three of torchvision's names and schemas.
// Each takes tensors on any device, and autograd differentiates it.
namespace blindspot {

void registerTorchvisionOperators();

/// Whether a trace records the ATen calls that the operator makes in its place, so that passes can fuse them.
bool isTracedInParts(const c10::OperatorHandle &op);

namespace torchvision {

/// The boxes, [count, 4] as corners, that no kept box of a higher score overlaps by more than `threshold`, best first.
at::Tensor nms(const at::Tensor &boxes, const at::Tensor &scores, double threshold);

/// The mean of bilinear samples in each bin of each box. `rois` is [count, 5], an image's number and the corners, and
/// gets no gradient. A `samplingRatio` below 1 means about one sample for each pixel.
at::Tensor roiAlign(const at::Tensor &input, const at::Tensor &rois, double scale, int64_t rows, int64_t columns,
                    int64_t samplingRatio, bool isAligned);

/// DCNv1, or with a mask DCNv2. `offset` holds (dy, dx) for each offset group and tap, on axis 1.
at::Tensor deformConv2d(const at::Tensor &input, const at::Tensor &weight, const at::Tensor &offset,
                        const at::Tensor &mask, const at::Tensor &bias, int64_t strideY, int64_t strideX,
                        int64_t paddingY, int64_t paddingX, int64_t dilationY, int64_t dilationX, int64_t groups,
                        int64_t offsetGroups, bool usesMask);

} // namespace torchvision
} // namespace blindspot
