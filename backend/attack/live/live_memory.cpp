#include "attack/live/live_memory.h"

#include "engine/host_memory.h"

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

namespace blindspot {
namespace {

struct LiveMeters {
    std::mutex mutex;
    std::set<const LiveMemory *> all;
    int64_t peakBytes = 0;    ///< While the worker waits.
    int64_t restingBytes = 0; ///< While it works.
};

LiveMeters &liveMeters() {
    static LiveMeters meters;
    return meters;
}

} // namespace

LiveMemory::LiveMemory() {
    const std::scoped_lock lock(liveMeters().mutex);
    liveMeters().all.insert(this);
}

LiveMemory::~LiveMemory() {
    const std::scoped_lock lock(liveMeters().mutex);
    liveMeters().all.erase(this);
}

void LiveMemory::update(const Reading &reading) {
    const std::scoped_lock lock(liveMeters().mutex);
    reading_ = reading;
    int64_t ofOthers = 0; // Only one model runs at a time.
    for (const LiveMemory *other : liveMeters().all)
        ofOthers += other != this ? other->reading_.bytes : 0;
    liveMeters().peakBytes = std::max(liveMeters().peakBytes, ofOthers + reading.peakBytes);
    liveMeters().restingBytes = std::max(liveMeters().restingBytes, ofOthers + reading.bytes);
}

int64_t LiveMemory::bytesWithLock() const {
    return reading_.process == 0 ? reading_.bytes
                                 : std::max<int64_t>(residentBytesOf(reading_.process) - reading_.foreignBytes, 0);
}

int64_t LiveMemory::bytes() const {
    const std::scoped_lock lock(liveMeters().mutex);
    return bytesWithLock();
}

int64_t LiveMemory::totalBytes() {
    const std::scoped_lock lock(liveMeters().mutex);
    int64_t bytes = 0;
    for (const LiveMemory *one : liveMeters().all)
        bytes += one->bytesWithLock();
    return bytes;
}

int64_t LiveMemory::takePeakBytes(int64_t ofWorker) {
    const std::scoped_lock lock(liveMeters().mutex);
    return std::max(std::exchange(liveMeters().peakBytes, 0), ofWorker + std::exchange(liveMeters().restingBytes, 0));
}

} // namespace blindspot
