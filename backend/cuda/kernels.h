#pragma once

#include "engine/gpu/thread_kernel.h"

#include <cuda_runtime_api.h>

namespace blindspot {

cudaError_t launchThreads(const ThreadKernel &kernel, cudaStream_t stream);

/// Fails if the library holds no code for the current GPU, or none that its driver can compile.
cudaError_t probeKernels();

} // namespace blindspot
