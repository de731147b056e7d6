#include "engine/kernel.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty_strided.h>

namespace blindspot {

bool canOverwrite(const at::Tensor &tensor) {
    return tensor.use_count() == 1 && tensor.storage().use_count() == 1 && tensor.is_non_overlapping_and_dense();
}

at::Tensor writableSum(at::Tensor sum, const at::Tensor &layout, const at::TensorOptions &options) {
    if (!sum.defined())
        return at::empty_strided(layout.sizes(), at::infer_dense_strides(layout.sizes(), layout.strides()), options)
            .zero_();
    return canOverwrite(sum) ? std::move(sum) : sum.clone();
}

} // namespace blindspot
