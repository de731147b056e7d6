#include "engine/cpu_allocator.h"

#include "core/text.h"
#include "engine/arena.h"
#include "engine/host_memory.h"

#include <c10/core/CPUAllocator.h>

#include <malloc.h>

#include <mutex>

namespace blindspot::cpu_allocator {
namespace {

// The C library reuses smaller blocks well by itself.
constexpr size_t SmallestArenaBlock = 32 * KiB;

struct State {
    std::mutex mutex;
    Arena arena{static_cast<size_t>(reservableAddressBytes())};
    int64_t smallBytes = 0;
    int64_t peakBytes = 0;
    int64_t residentLimit = INT64_MAX;

    int64_t tensorBytes() const { return smallBytes + static_cast<int64_t>(arena.usedBytes()); }
};

State &state() {
    static auto *const neverDestroyed = new State; // Tensors in LibTorch's own statics are freed after ours.
    return *neverDestroyed;
}

void release(void *block) {
    State &memory = state();
    const std::scoped_lock lock(memory.mutex);
    if (memory.arena.owns(block)) {
        memory.arena.free(block);
    } else {
        memory.smallBytes -= static_cast<int64_t>(malloc_usable_size(block));
        std::free(block); // NOLINT(*-no-malloc)
    }
}

void *acquire(size_t bytes) {
    State &memory = state();
    const std::scoped_lock lock(memory.mutex);
    void *block = nullptr;
    if (bytes >= SmallestArenaBlock) {
        block = memory.arena.allocate(bytes, [&](size_t growth) {
            return residentBytes() + static_cast<int64_t>(growth) <= memory.residentLimit;
        });
    } else if (posix_memalign(&block, 64, bytes) == 0) {
        memory.smallBytes += static_cast<int64_t>(malloc_usable_size(block));
    }
    TORCH_CHECK_WITH(OutOfMemoryError, block != nullptr, "a tensor of ", formatBytes(static_cast<int64_t>(bytes)),
                     " did not fit");
    memory.peakBytes = std::max(memory.peakBytes, memory.tensorBytes());
    return block;
}

class ArenaAllocator final : public c10::Allocator {
public:
    c10::DataPtr allocate(size_t bytes) override {
        void *block = bytes == 0 ? nullptr : acquire(bytes);
        return {block, block, &release, c10::Device(c10::kCPU)};
    }

    c10::DeleterFnPtr raw_deleter() const override { return &release; }
    void copy_data(void *target, const void *source, size_t bytes) const override {
        default_copy_data(target, source, bytes);
    }
};

} // namespace

void install() {
    static auto *const neverDestroyed = new ArenaAllocator;
    c10::SetCPUAllocator(neverDestroyed, 1);
}

void setResidentLimit(int64_t bytes) {
    const std::scoped_lock lock(state().mutex);
    state().residentLimit = bytes;
}

void trim() {
    const std::scoped_lock lock(state().mutex);
    state().arena.trim();
    malloc_trim(0);
}

int64_t tensorBytes() {
    const std::scoped_lock lock(state().mutex);
    return state().tensorBytes();
}

int64_t reservedBytes() {
    const std::scoped_lock lock(state().mutex);
    return state().smallBytes + static_cast<int64_t>(state().arena.residentBytes());
}

int64_t takePeakTensorBytes() {
    const std::scoped_lock lock(state().mutex);
    return std::exchange(state().peakBytes, state().tensorBytes());
}

int64_t capacityBytes() { return static_cast<int64_t>(state().arena.capacity()); }

} // namespace blindspot::cpu_allocator
