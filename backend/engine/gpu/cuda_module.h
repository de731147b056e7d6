#pragma once

#include "core/errors.h"
#include "engine/gpu/thread_kernel.h"

#include <functional>
#include <string>
#include <vector>

namespace blindspot {

/// No GPU can be used on this machine. The message is a clause that says why.
class NoCuda : public BadInput {
public:
    using BadInput::BadInput;
};

struct Gpu {
    std::string name;
    std::string uuid; ///< Without NVML's prefix.
    int64_t totalBytes = 0;
};

struct AllocatorUse {
    int64_t allocatedBytes = 0;
    int64_t reservedBytes = 0;
    int64_t peakReservedBytes = 0;
};

/// All that needs CUDA's headers. It lies in libblindspot-cuda.so, so that the worker starts without a driver.
class CudaModule {
public:
    virtual ~CudaModule() = default;

    /// In CUDA's order, which CUDA_VISIBLE_DEVICES decides. It takes none of their memory. Throws NoCuda.
    virtual std::vector<Gpu> gpus() = 0;
    /// Loads PyTorch's CUDA libraries, and makes a context. What follows is of that GPU, and for this thread.
    /// It must come before any other work of LibTorch, which looks for CUDA only once.
    virtual void open(int index) = 0;

    /// Why our kernels cannot run on it, or empty.
    virtual std::string kernelProblem() = 0;
    /// On PyTorch's stream. It does not wait.
    virtual void launch(const ThreadKernel &kernel) = 0;
    /// How long the GPU takes over what `work` gives it. It waits for that.
    virtual double secondsOf(const std::function<void()> &work) = 0;
    /// Waits for the GPU. The error that has ended its context for good, or empty.
    virtual std::string stickyError() = 0;

    virtual int64_t freeBytes() = 0;
    /// This one may be called from any thread.
    virtual AllocatorUse allocatorUse() = 0;
    virtual void restartPeak() = 0;
    virtual void emptyCache() = 0;
    /// Allocations that would have the allocator reserve more throw c10::OutOfMemoryError.
    virtual void limitAllocator(int64_t bytes) = 0;
};

/// Loaded when it is first asked for. Throws NoCuda.
CudaModule &cudaModule();

/// Whether ThreadKernels run on the GPU that is open. If not, ATen's operators take their place.
bool gpuRunsOurKernels();

} // namespace blindspot

/// What the library exports.
extern "C" __attribute__((visibility("default"))) blindspot::CudaModule *blindspotCudaModule();
