#pragma once

#include "engine/device.h"
#include "engine/gpu/cuda_module.h"
#include "engine/gpu/nvml.h"

#include <chrono>
#include <mutex>

namespace blindspot {

/// Joins what the allocator knows, which is exact and current, with what NVML knows, which is slow to ask for: the
/// memory of the process outside the allocator, and that of other programs. Members may be called from any thread.
class GpuMeter {
public:
    /// Opens the GPU, since some figures are found by comparing before with after.
    GpuMeter(CudaModule &cuda, int index, const Gpu &gpu);

    /// With NVML's part at most 50 ms old.
    MemoryUse use() const;
    MemoryUse freshUse() const;
    int64_t peakBytes() const;
    void restartPeak();
    /// If not, the context is in none of the figures.
    bool seesContext() const { return seesContext_; }

private:
    void askNvml(std::chrono::milliseconds oldest) const;
    MemoryUse useAsOf(std::chrono::milliseconds oldest) const;

    CudaModule &cuda_;
    std::optional<NvmlCard> card_;
    std::optional<unsigned> processId_; ///< As NVML has it.
    bool seesContext_ = false;

    mutable std::mutex mutex_;
    mutable std::chrono::steady_clock::time_point askedAt_;
    mutable int64_t contextBytes_ = 0;
    mutable int64_t peakContextBytes_ = 0;
    mutable std::optional<int64_t> othersBytes_;
};

} // namespace blindspot
