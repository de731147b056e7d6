#include "cuda/kernels.h"

namespace blindspot {
namespace {

constexpr int BlockThreads = 128;

template <class Kernel> __global__ void __launch_bounds__(BlockThreads) runThreads(const Kernel kernel, int64_t count) {
    const int64_t thread = int64_t{blockIdx.x} * BlockThreads + threadIdx.x;
    if (thread < count)
        kernel(thread);
}

template <class Kernel> cudaError_t launch(const Kernel &kernel, cudaStream_t stream) {
    const int64_t count = kernel.threadCount();
    const int64_t blocks = (count + BlockThreads - 1) / BlockThreads;
    if (blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    if (blocks > 0)
        runThreads<<<static_cast<unsigned>(blocks), BlockThreads, 0, stream>>>(kernel, count);
    return cudaGetLastError();
}

} // namespace

cudaError_t launchThreads(const ThreadKernel &kernel, cudaStream_t stream) {
    return std::visit([stream](const auto &chosen) { return launch(chosen, stream); }, kernel);
}

cudaError_t probeKernels() {
    cudaFuncAttributes attributes{};
    const cudaError_t status = cudaFuncGetAttributes(&attributes, runThreads<threads::StepUp>);
    cudaGetLastError(); // Or the next launch would report it.
    return status;
}

} // namespace blindspot
