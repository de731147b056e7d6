#include "engine/kernel.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/zeros.h>

namespace blindspot {

void SummingSink::add(size_t position, at::Tensor gradient) {
    if (gradient.defined() && gradient._is_zerotensor()) // Autograd's zeros have no memory for our loops to read.
        gradient = at::zeros(gradient.sizes(), gradient.options());
    at::Tensor &sum = sums_[places_[position]];
    if (!sum.defined())
        sum = std::move(gradient);
    else if (canOverwrite(sum))
        sum.add_(gradient);
    else if (canOverwrite(gradient))
        sum = gradient.add_(sum);
    else
        sum = sum.add(gradient);
}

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
