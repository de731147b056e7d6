#pragma once

#include <c10/util/Exception.h>

#include <algorithm>
#include <array>

namespace blindspot {

/// PyTorch's allocator has an exception for it. CUDA's libraries, which allocate behind its back, have only words.
/// cuDNN finds no engine when the workspace of each that it tried did not fit.
inline bool isOutOfMemory(const c10::Error &error) {
    constexpr std::array Signs{"CUDA error: out of memory", "CUDA driver error: out of memory", "_STATUS_ALLOC_FAILED",
                               "DEVICE_ALLOCATION_FAILED", "unable to find an engine to execute"};
    return dynamic_cast<const c10::OutOfMemoryError *>(&error) != nullptr ||
           std::ranges::any_of(Signs, [&](const char *sign) { return error.msg().find(sign) != std::string::npos; });
}

} // namespace blindspot
