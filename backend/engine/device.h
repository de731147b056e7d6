#pragma once

#include <c10/core/Device.h>

#include <memory>
#include <string>
#include <vector>

namespace blindspot {

class Program;

struct MemoryUse {
    int64_t tensorBytes = 0;
    int64_t totalBytes = 0;    ///< What a budget bounds: tensors and everything around them.
    int64_t reservedBytes = 0; ///< Tensors, and what the allocator keeps for reuse.
    int64_t deviceBytes = 0;   ///< All that is in use on a GPU, by any program. 0 if that is not known.
    int64_t contextBytes = 0;  ///< The part of totalBytes that a GPU's allocator does not see.
};

struct Caution {
    std::string code;
    std::string message;
};

/// Where a job computes, and the meter of that memory. use() may be called from any thread.
class Device {
public:
    /// Opens "cpu" or "cuda:N". Throws BadInput, saying why, if it cannot be used: NoCuda if no GPU can.
    static std::unique_ptr<Device> open(const std::string &name);
    virtual ~Device() = default;

    virtual c10::Device torchDevice() const = 0;
    virtual std::string gpuName() const { return {}; }
    /// What every job on it should warn of.
    virtual std::vector<Caution> cautions() const { return {}; }
    /// The error after which this process can compute nothing more on the device, or empty.
    virtual std::string stickyError() { return {}; }
    virtual void allowTf32(bool /*isAllowed*/) {}

    virtual MemoryUse use() const = 0;
    /// The most that totalBytes has been since restartPeak().
    virtual int64_t peakBytes() const = 0;
    virtual void restartPeak() = 0;
    /// What is in use now and could be taken besides, less a margin for others.
    virtual int64_t defaultBudgetBytes() const = 0;
    /// What no budget can pass, since other programs have the rest. The CPU may have swap, and sets no such limit.
    virtual int64_t mostBytes() const { return INT64_MAX; }
    /// What running a model adds beyond its tensors: code that is paged in or generated, and workspaces.
    virtual int64_t runtimeBytes(const Program &program) const = 0;

    /// Returns the memory of freed tensors to the system.
    virtual void trim() = 0;
    /// Makes allocations fail sooner than pass the budget.
    virtual void enforceBudget(int64_t bytes) = 0;

protected:
    static int64_t lessMargin(int64_t bytes) { return bytes - bytes / 10; }
};

} // namespace blindspot
