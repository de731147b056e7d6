#include "graph/layouts.h"

#include "graph/convolution.h"

#include <c10/util/strides.h>

#include <algorithm>

namespace blindspot {
namespace {

bool onlyMovesElements(const Node &node) {
    return node.is({"cat", "concat", "stack", "pad", "constant_pad_nd", "flip", "roll", "repeat", "pixel_shuffle",
                    "pixel_unshuffle", "index", "index_select", "gather", "copy_", "fill_", "zero_", "read_view",
                    "write_view", "paste"});
}

bool isSumOrProduct(const Node &node) {
    return node.is({"sum", "mean", "amax", "amin", "linalg_vector_norm", "index_add", "gather_add", "matmul", "bmm",
                    "mm", "addmm", "baddbmm", "linear", "linear_of_rows", "einsum", "scaled_dot_product_attention",
                    "attend"});
}

bool isImageLayer(const Node &node) {
    return isPlainConvolution(node) || node.isResizing() ||
           node.is({"max_pool2d", "max_pool2d_with_indices", "avg_pool2d", "adaptive_avg_pool2d",
                    "_adaptive_avg_pool2d", "grid_sampler", "grid_sampler_2d", "sample_sum", "prelu"});
}

} // namespace

bool isView(const Node &node) {
    return node.is({"reshape", "permute", "expand", "select", "slice", "narrow", "split", "split_with_sizes", "chunk",
                    "unbind", "detach", "unfold", "diagonal"});
}

// Group norm is left out on purpose: with the channels last it takes the variance in one pass, and loses digits.
bool takesAnyLayout(const Node &node, at::Device device) {
    const bool isUnpaddedPool =
        node.is({"avg_pool2d"}) && std::ranges::all_of(node.integers("padding"), std::logical_not());
    if (node.isRandom() || (mishandlesChannelsLast(node, device) && !isUnpaddedPool))
        return false;
    return isView(node) || node.isPointwise() || onlyMovesElements(node) || isSumOrProduct(node) ||
           isImageLayer(node) || (device.is_cpu() && node.is({"layer_norm"}));
}

bool mishandlesChannelsLast(const Node &node, at::Device device) {
    // Batch norm's CPU kernel takes input and gradient to be laid out alike if their strides suggest one format, which
    // at batch 1 they can do wrongly. CUDA's channels-last average pooling forgets the padding (pytorch#188344).
    return node.is({"instance_norm"}) || node.name().find("batch_norm") != std::string_view::npos ||
           (device.is_cuda() && node.is({"avg_pool1d", "avg_pool2d"}));
}

at::Tensor strictlyContiguous(const at::Tensor &tensor) {
    if (!tensor.defined() || tensor.layout() != at::kStrided)
        return tensor;
    // A trace does not see which results are conjugated lazily, and so drops the model's own resolve_conj().
    if (tensor.is_conj() || tensor.is_neg())
        return strictlyContiguous(tensor.resolve_conj().resolve_neg());
    if (tensor.numel() == 0 || tensor.strides() == at::IntArrayRef(c10::contiguous_strides(tensor.sizes())))
        return tensor;
    return tensor.is_contiguous() ? tensor.view(-1).view(tensor.sizes()) : tensor.contiguous();
}

void keepGradientsContiguous(const Tensors &outputs) {
    for (const at::Tensor &output : outputs) {
        if (output.defined() && output.requires_grad())
            output.register_hook(strictlyContiguous);
    }
}

} // namespace blindspot
