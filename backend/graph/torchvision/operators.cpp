#include "graph/torchvision/operators.h"

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

namespace blindspot {

void registerTorchvisionOperators() {
    static const torch::Library registered = [] {
        torch::Library library(torch::Library::FRAGMENT, "torchvision", std::nullopt, "torchvision", 0);
        library.def("nms(Tensor dets, Tensor scores, float iou_threshold) -> Tensor", torchvision::nms,
                    {at::Tag::dynamic_output_shape});
        library.def("roi_align(Tensor input, Tensor rois, float spatial_scale, int pooled_height, int pooled_width, "
                    "int sampling_ratio, bool aligned) -> Tensor",
                    torchvision::roiAlign);
        library.def("deform_conv2d(Tensor input, Tensor weight, Tensor offset, Tensor mask, Tensor bias, int stride_h, "
                    "int stride_w, int pad_h, int pad_w, int dilation_h, int dilation_w, int groups, "
                    "int offset_groups, bool use_mask) -> Tensor",
                    torchvision::deformConv2d);
        return library;
    }();
}

bool isTracedInParts(const c10::OperatorHandle &op) { return op.schema().name() == "torchvision::deform_conv2d"; }

} // namespace blindspot
