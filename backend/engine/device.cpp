#include "engine/device.h"

#include "core/errors.h"
#include "core/text.h"
#include "engine/cpu_allocator.h"
#include "engine/gpu/gpu_device.h"
#include "engine/host_memory.h"
#include "engine/kernels/product_loops.h"
#include "engine/program.h"

#include <atomic>
#include <regex>
#include <set>

namespace blindspot {
namespace {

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

    /// LibTorch's code is paged in as it is used, and oneDNN generates some for each shape of convolution: most of it
    /// for the plain route, which the run-time check takes.
    int64_t runtimeBytes(const Program &program) const override {
        std::set<std::pair<Shape, Shape>> shapes;
        for (const Node &node : program.graph().nodes) {
            if (node.name().starts_with("conv") || (node.is({"linear"}) && !product::areFastest(at::kFloat)))
                shapes.emplace(program.graph()[node.input()].sizes, program.graph()[node.output()].sizes);
        }
        return 32 * MiB + std::ssize(shapes) * MiB;
    }

    int64_t defaultBudgetBytes() const override {
        return lessMargin(std::min(residentBytes() + availableHostBytes(), cpu_allocator::capacityBytes()));
    }

private:
    int64_t markAtRestart_ = 0;
    mutable std::atomic<int64_t> seenPeakBytes_ = 0;
};

} // namespace

std::unique_ptr<Device> Device::open(const std::string &name) {
    if (name == "cpu")
        return std::make_unique<Cpu>();
    std::smatch number;
    if (!std::regex_match(name, number, std::regex("cuda:([0-9]{1,2})")))
        throw BadInput("The device " + inQuotes(name) + " is neither cpu nor cuda:N; give --device.");
    return openGpu(std::stoi(number[1]));
}

} // namespace blindspot
