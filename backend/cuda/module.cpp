#include "cuda/kernels.h"
#include "cuda/torch_libraries.h"
#include "engine/gpu/cuda_module.h"

#include <ATen/Context.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAStream.h>

#include <chrono>

namespace blindspot {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

/// Our runtime is linked in, beside PyTorch's. The two share the GPU's primary context, but not their last errors.
void check(cudaError_t status) {
    cudaGetLastError();
    TORCH_CHECK(status == cudaSuccess, "CUDA error: ", cudaGetErrorString(status));
}

std::string versionText(int version) {
    return std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10);
}

std::string whyNoGpu(cudaError_t status) {
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0 || status == cudaErrorStubLibrary)
        return "no NVIDIA driver is installed";
    if (status == cudaErrorInsufficientDriver)
        return "the NVIDIA driver is for CUDA " + versionText(driver) + ", and Blindspot was built with " +
               versionText(CUDART_VERSION);
    if (status != cudaSuccess && status != cudaErrorNoDevice)
        return std::string("CUDA does not start (") + cudaGetErrorString(status) + ")";
    const char *visible = std::getenv("CUDA_VISIBLE_DEVICES"); // NOLINT(concurrency-mt-unsafe)
    return visible != nullptr ? "CUDA_VISIBLE_DEVICES='" + std::string(visible) + "' leaves no GPU"
                              : "the NVIDIA driver finds no GPU";
}

std::string uuidText(const cudaUUID_t &uuid) {
    constexpr std::string_view Digits = "0123456789abcdef";
    std::string text;
    for (size_t index = 0; const char byte : uuid.bytes) {
        if (index == 4 || index == 6 || index == 8 || index == 10)
            text += '-';
        text += {Digits[static_cast<uint8_t>(byte) / 16U], Digits[static_cast<uint8_t>(byte) % 16U]};
        ++index;
    }
    return text;
}

class Cuda final : public CudaModule {
public:
    std::vector<Gpu> gpus() override {
        int count = 0;
        if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess || count == 0)
            throw NoCuda(whyNoGpu(status));
        std::vector<Gpu> found;
        for (int index = 0; index < count; ++index) {
            cudaDeviceProp facts{};
            check(cudaGetDeviceProperties(&facts, index));
            found.push_back({facts.name, uuidText(facts.uuid), static_cast<int64_t>(facts.totalGlobalMem)});
        }
        return found;
    }

    void open(int index) override {
        loadTorchCuda();
        if (c10::cuda::device_count() == 0)
            throw NoCuda("PyTorch finds no GPU; its CUDA may be newer than the NVIDIA driver");
        index_ = static_cast<c10::DeviceIndex>(index);
        totalBytes_ = gpus().at(static_cast<size_t>(index)).totalBytes;
        check(cudaSetDevice(index)); // First, or PyTorch's guards would go back to GPU 0 and make a context there.
        check(cudaFree(nullptr));
        c10::cuda::set_device(index_);
        at::globalContext().lazyInitDevice(c10::kCUDA);
        const cudaError_t probed = probeKernels();
        kernelProblem_ = probed == cudaSuccess ? "" : cudaGetErrorString(probed);
    }

    std::string kernelProblem() override { return kernelProblem_; }

    void launch(const ThreadKernel &kernel) override {
        check(launchThreads(kernel, c10::cuda::getCurrentCUDAStream(index_).stream()));
    }

    double secondsOf(const std::function<void()> &work) override {
        check(cudaDeviceSynchronize());
        const auto start = std::chrono::steady_clock::now();
        work();
        check(cudaDeviceSynchronize());
        return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    }

    std::string stickyError() override {
        // The first call may report an error that does not last.
        cudaDeviceSynchronize();
        cudaGetLastError();
        const cudaError_t status = cudaDeviceSynchronize();
        return status == cudaSuccess ? "" : cudaGetErrorString(status);
    }

    int64_t freeBytes() override {
        size_t free = 0;
        size_t total = 0;
        check(cudaMemGetInfo(&free, &total));
        return static_cast<int64_t>(free);
    }

    AllocatorUse allocatorUse() override {
        constexpr auto All = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);
        const auto now = allocator::getDeviceStats(index_);
        return {now.allocated_bytes[All].current, now.reserved_bytes[All].current, now.reserved_bytes[All].peak};
    }

    void restartPeak() override { allocator::resetPeakStats(index_); }
    void emptyCache() override { allocator::emptyCache(); }

    void limitAllocator(int64_t bytes) override {
        allocator::setMemoryFraction(std::min(static_cast<double>(bytes) / static_cast<double>(totalBytes_), 1.0),
                                     index_);
    }

private:
    c10::DeviceIndex index_ = 0;
    int64_t totalBytes_ = 0;
    std::string kernelProblem_;
};

} // namespace
} // namespace blindspot

blindspot::CudaModule *blindspotCudaModule() {
    static blindspot::Cuda module;
    return &module;
}
