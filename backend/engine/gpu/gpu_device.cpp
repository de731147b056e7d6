#include "engine/gpu/gpu_device.h"

#include "core/text.h"
#include "engine/gpu/gpu_meter.h"

#include <ATen/Context.h>
#include <c10/core/AutogradState.h>

namespace blindspot {
namespace {

// Allowances, not measurements. gpu-check prints what they stand for.
constexpr int64_t LibraryCodeBytes = 192 * MiB;  ///< cuDNN's and cuBLAS's kernels are loaded as they are first used.
constexpr int64_t BlasWorkspaceBytes = 40 * MiB; ///< PyTorch takes it from its allocator, and keeps it.
constexpr int64_t UnseenContextBytes = 512 * MiB;
constexpr int64_t DriverHeadroomBytes = 64 * MiB; ///< The last of a card's free memory cannot be had in one piece.

class GpuDevice final : public Device {
public:
    GpuDevice(CudaModule &cuda, int index, const Gpu &gpu)
        : cuda_(cuda), device_(c10::kCUDA, static_cast<c10::DeviceIndex>(index)), name_(gpu.name),
          meter_(cuda, index, gpu), firstContextBytes_(meter_.use().contextBytes) {
        // Each pullback is a run of autograd, which would otherwise be handed to a thread with a cuBLAS of its own.
        c10::AutogradState::get_tls_state().set_multithreading_enabled(false);
        at::globalContext().setBenchmarkCuDNN(false); // Trying every algorithm takes all the memory that is free.
        allowTf32(false);
    }

    c10::Device torchDevice() const override { return device_; }
    std::string gpuName() const override { return name_; }
    MemoryUse use() const override { return meter_.use(); }
    int64_t peakBytes() const override { return meter_.peakBytes(); }
    void restartPeak() override { meter_.restartPeak(); }
    std::string stickyError() override { return cuda_.stickyError(); }

    void trim() override {
        cuda_.emptyCache();
        meter_.freshUse(); // A plan is about to be made from it.
    }

    int64_t mostBytes() const override {
        return meter_.freshUse().totalBytes + unseenBytes() + cuda_.freeBytes() - DriverHeadroomBytes;
    }

    int64_t defaultBudgetBytes() const override { return lessMargin(mostBytes()); }

    int64_t runtimeBytes(const Program & /*program*/) const override {
        return LibraryCodeBytes + BlasWorkspaceBytes + unseenBytes();
    }

    /// cuDNN then passes over algorithms whose workspace does not fit.
    void enforceBudget(int64_t bytes) override {
        const int64_t outside = std::max(use().contextBytes, firstContextBytes_ + LibraryCodeBytes) + unseenBytes();
        cuda_.limitAllocator(std::max<int64_t>(bytes - outside, 0));
    }

    void allowTf32(bool isAllowed) override {
        at::globalContext().setAllowTF32CuDNN(isAllowed); // PyTorch has it on.
        at::globalContext().setAllowTF32CuBLAS(isAllowed);
    }

    std::vector<Caution> cautions() const override {
        std::vector<Caution> found;
        if (!meter_.seesContext())
            found.push_back({"context-unmetered", "NVML does not show this process, so CUDA's context is left out of "
                                                  "the memory figures. The plan allows " +
                                                      formatBytes(UnseenContextBytes) + " for it."});
        if (const std::string problem = cuda_.kernelProblem(); !problem.empty())
            found.push_back({"aten-only", "Blindspot's own kernels do not run on this GPU (" + problem +
                                              "), so PyTorch's take their place, with more time and memory."});
        return found;
    }

private:
    int64_t unseenBytes() const { return meter_.seesContext() ? 0 : UnseenContextBytes; }

    CudaModule &cuda_;
    c10::Device device_;
    std::string name_;
    GpuMeter meter_;
    int64_t firstContextBytes_;
};

} // namespace

std::unique_ptr<Device> openGpu(int index) {
    const std::vector<Gpu> gpus = cudaModule().gpus();
    const std::string refusal = "--device cuda:" + std::to_string(index) + " cannot be used: ";
    if (index >= std::ssize(gpus)) {
        const char *visible = std::getenv("CUDA_VISIBLE_DEVICES"); // NOLINT(concurrency-mt-unsafe)
        throw BadInput(refusal + "the last GPU here is cuda:" + std::to_string(gpus.size() - 1) +
                       (visible != nullptr ? ", counting those of CUDA_VISIBLE_DEVICES=" + std::string(visible) : "") +
                       ".");
    }
    try {
        return std::make_unique<GpuDevice>(cudaModule(), index, gpus[static_cast<size_t>(index)]);
    } catch (const c10::Error &error) { // It may be full, or another program's alone.
        throw BadInput(refusal + firstLine(error.msg()) + ".");
    }
}

} // namespace blindspot
