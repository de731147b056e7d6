#include "engine/gpu/gpu_meter.h"

#include <unistd.h>

namespace blindspot {
namespace {

using namespace std::chrono_literals;
using Processes = std::map<unsigned, int64_t>;

/// In a container our id is not the one that NVML lists, but ours is the one that came with our context.
std::optional<unsigned> ownId(const Processes &before, Processes after) {
    std::erase_if(after, [&](const auto &process) { return before.contains(process.first); });
    if (const auto own = static_cast<unsigned>(getpid()); after.contains(own))
        return own;
    return after.size() == 1 ? std::optional(after.begin()->first) : std::nullopt;
}

} // namespace

GpuMeter::GpuMeter(CudaModule &cuda, int index, const Gpu &gpu) : cuda_(cuda), card_(NvmlCard::find(gpu.uuid)) {
    const Processes processesBefore = card_ ? card_->processes() : Processes();
    const auto before = card_ ? card_->memory() : std::nullopt;
    cuda.open(index);
    if (!card_)
        return;
    processId_ = ownId(processesBefore, card_->processes());
    // Without an entry of our own, the card's growth is all there is to go by. It is not followed afterwards.
    if (const auto after = card_->memory(); !processId_ && before && after)
        contextBytes_ = std::max<int64_t>(after->usedBytes - before->usedBytes - cuda.allocatorUse().reservedBytes, 0);
    seesContext_ = freshUse().contextBytes > 0;
}

void GpuMeter::askNvml(std::chrono::milliseconds oldest) const {
    const auto now = std::chrono::steady_clock::now();
    if (!card_ || now - askedAt_ < oldest)
        return;
    const int64_t reserved = cuda_.allocatorUse().reservedBytes;
    const Processes processes = processId_ ? card_->processes() : Processes();
    const std::optional<NvmlCard::Memory> memory = card_->memory();
    if (cuda_.allocatorUse().reservedBytes != reserved) // The difference would be taken for the context.
        return;
    askedAt_ = now;
    if (const auto own = processes.find(processId_.value_or(0)); own != processes.end() && own->second >= reserved)
        contextBytes_ = own->second - reserved;
    peakContextBytes_ = std::max(peakContextBytes_, contextBytes_);
    if (memory)
        othersBytes_ = std::max<int64_t>(memory->usedBytes - reserved - contextBytes_, 0);
}

MemoryUse GpuMeter::useAsOf(std::chrono::milliseconds oldest) const {
    const std::scoped_lock lock(mutex_);
    askNvml(oldest);
    const AllocatorUse now = cuda_.allocatorUse();
    const int64_t total = now.reservedBytes + contextBytes_;
    return {now.allocatedBytes, total, now.reservedBytes, othersBytes_ ? total + *othersBytes_ : 0, contextBytes_};
}

MemoryUse GpuMeter::use() const { return useAsOf(50ms); }

MemoryUse GpuMeter::freshUse() const { return useAsOf(0ms); }

int64_t GpuMeter::peakBytes() const {
    const std::scoped_lock lock(mutex_);
    askNvml(0ms);
    return cuda_.allocatorUse().peakReservedBytes + peakContextBytes_;
}

void GpuMeter::restartPeak() {
    const std::scoped_lock lock(mutex_);
    cuda_.restartPeak();
    askNvml(0ms);
    peakContextBytes_ = contextBytes_;
}

} // namespace blindspot
