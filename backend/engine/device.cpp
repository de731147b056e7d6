#include "engine/device.h"

#include "core/errors.h"
#include "core/text.h"
#include "engine/cpu_allocator.h"
#include "engine/host_memory.h"
#include "engine/program.h"

#include <ATen/Context.h>
#include <c10/core/CachingDeviceAllocator.h>

#include <dlfcn.h>

#include <atomic>
#include <filesystem>
#include <set>

namespace blindspot {
namespace {

int64_t lessMargin(int64_t bytes) { return bytes - bytes / 10; }

class Cpu final : public Device {
public:
    Cpu() { cpu_allocator::install(); }

    c10::Device torchDevice() const override { return c10::kCPU; }

    MemoryUse use() const override {
        const int64_t resident = residentBytes();
        seenPeakBytes_ = std::max(seenPeakBytes_.load(), resident);
        return {cpu_allocator::tensorBytes(), resident, cpu_allocator::reservedBytes()};
    }

    /// Some sandboxes do not let the system's mark be reset. Below an old mark, samples are all there is to go by.
    int64_t peakBytes() const override {
        const int64_t mark = peakResidentBytes();
        return mark > markAtRestart_ ? mark : std::max(seenPeakBytes_.load(), residentBytes());
    }

    void restartPeak() override {
        resetPeakResidentBytes();
        markAtRestart_ = peakResidentBytes();
        seenPeakBytes_ = residentBytes();
    }

    void trim() override { cpu_allocator::trim(); }
    // The limit sees only tensors being allocated, so it leaves room for what grows after them.
    void enforceBudget(int64_t bytes) override { cpu_allocator::setResidentLimit(bytes - 4 * MiB); }

    /// LibTorch's code is paged in as it is used, and oneDNN generates some for each shape of convolution.
    int64_t runtimeBytes(const Program &program) const override {
        std::set<std::pair<Shape, Shape>> shapes;
        for (const Node &node : program.graph().nodes) {
            if (node.name().starts_with("conv"))
                shapes.emplace(program.graph()[node.input()].sizes, program.graph()[node.output()].sizes);
        }
        return 32 * MiB + std::ssize(shapes) * 192 * KiB;
    }

    int64_t defaultBudgetBytes() const override {
        return lessMargin(std::min(residentBytes() + availableHostBytes(), cpu_allocator::capacityBytes()));
    }

private:
    int64_t markAtRestart_ = 0;
    mutable std::atomic<int64_t> seenPeakBytes_ = 0;
};

/// Measured by LibTorch's allocator, which does not see the CUDA context.
class Cuda final : public Device {
public:
    explicit Cuda(c10::Device device) : device_(device) {
        loadLibrary();
        const c10::DeviceIndex count = at::detail::getCUDAHooks().deviceCount();
        if (count == 0)
            reject("no NVIDIA GPU with a working driver was found");
        if (device.index() >= count)
            reject("the last GPU here is cuda:" + std::to_string(count - 1));
        at::globalContext().lazyInitDevice(c10::kCUDA);
        at::globalContext().setAllowTF32CuDNN(false); // On by default, and it would make gradients inexact.
    }

    c10::Device torchDevice() const override { return device_; }
    int64_t peakBytes() const override { return statistics().reserved_bytes[0].peak; }
    void restartPeak() override { allocator().resetPeakStats(device_.index()); }
    int64_t runtimeBytes(const Program & /*program*/) const override { return 256 * MiB; }
    void trim() override { allocator().emptyCache(); }
    void enforceBudget(int64_t /*bytes*/) override {}

    MemoryUse use() const override {
        const auto now = statistics();
        const auto [free, total] = allocator().getMemoryInfo(device_.index());
        const int64_t reserved = now.reserved_bytes[0].current;
        return {now.allocated_bytes[0].current, reserved, reserved, static_cast<int64_t>(total - free)};
    }

    int64_t defaultBudgetBytes() const override {
        return lessMargin(use().totalBytes + static_cast<int64_t>(allocator().getMemoryInfo(device_.index()).first));
    }

private:
    static c10::DeviceAllocator &allocator() { return *c10::getDeviceAllocator(c10::kCUDA); }
    c10::CachingDeviceAllocator::DeviceStats statistics() const { return allocator().getDeviceStats(device_.index()); }

    [[noreturn]] void reject(const std::string &reason) const {
        throw BadInput("--device " + device_.str() + " cannot be used: " + reason + ".");
    }

    /// It takes seconds and gigabytes of addresses, so only jobs that ask for a GPU load it.
    void loadLibrary() const {
        Dl_info loaded{};
        dladdr(reinterpret_cast<const void *>(&at::globalContext), &loaded);
        const auto library = std::filesystem::path(loaded.dli_fname).replace_filename("libtorch_cuda.so");
        if (!std::filesystem::exists(library))
            reject("this PyTorch was built without CUDA");
        if (dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL) == nullptr)
            reject(dlerror());
    }

    c10::Device device_;
};

} // namespace

std::unique_ptr<Device> Device::open(const std::string &name) {
    if (name == "cpu")
        return std::make_unique<Cpu>();
    return std::make_unique<Cuda>(c10::Device(name));
}

} // namespace blindspot
