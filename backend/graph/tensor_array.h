#pragma once

#include "core/array.h"

#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>

namespace blindspot {

/// Shares the tensor's memory where it is on the CPU, contiguous and of type T already.
template <class T> Array<T> toArray(const at::Tensor &tensor) {
    const auto owner =
        std::make_shared<at::Tensor>(tensor.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous());
    return {owner->sizes().vec(), std::shared_ptr<const T>(owner, owner->template const_data_ptr<T>())};
}

/// Shares the array's memory, so it must only be read.
template <class T> at::Tensor toTensor(const Array<T> &array) {
    // NOLINTNEXTLINE(*-const-cast): LibTorch has no read-only tensor.
    return at::from_blob(
        const_cast<T *>(array.data()), array.shape(), [array](void *) {}, c10::CppTypeToScalarType<T>::value);
}

} // namespace blindspot
