#pragma once

#include <c10/core/Device.h>

#include <memory>
#include <string>

namespace blindspot {

class Program;

struct MemoryUse {
    int64_t tensorBytes = 0;
    int64_t totalBytes = 0;    ///< What a budget bounds: tensors and everything around them.
    int64_t reservedBytes = 0; ///< Tensors, and what the allocator keeps for reuse.
    int64_t deviceBytes = 0;   ///< All that is in use on a GPU, by any program.
};

/// Where a job computes, and the meter of that memory. use() may be called from any thread.
class Device {
public:
    /// Opens "cpu" or "cuda:N". Throws BadInput, saying why, if it cannot be used.
    static std::unique_ptr<Device> open(const std::string &name);
    virtual ~Device() = default;

    virtual c10::Device torchDevice() const = 0;
    virtual MemoryUse use() const = 0;
    /// The most that totalBytes has been since restartPeak().
    virtual int64_t peakBytes() const = 0;
    virtual void restartPeak() = 0;
    /// What is in use now and could be taken besides, less a margin for others.
    virtual int64_t defaultBudgetBytes() const = 0;
    /// What running a model adds beyond its tensors: code that is paged in or generated, and workspaces.
    virtual int64_t runtimeBytes(const Program &program) const = 0;

    /// Returns the memory of freed tensors to the system.
    virtual void trim() = 0;
    /// Makes allocations fail sooner than pass the budget, where the device can.
    virtual void enforceBudget(int64_t bytes) = 0;
};

} // namespace blindspot
