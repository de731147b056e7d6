#include "worker/memory_sampler.h"

#include "attack/live/live_memory.h"

#include <chrono>
#include <condition_variable>

namespace blindspot {
namespace {

using Seconds = std::chrono::duration<double>;

void sample(const std::stop_token &stop, const Device &device, const JobControl &control, Channel &channel) {
    std::mutex mutex;
    std::condition_variable_any wakeUp;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
        const bool isPaused = control.isPaused();
        const Seconds elapsed(control.seconds());
        if (!isPaused) {
            MemoryUse use = device.use();
            const int64_t inPython = LiveMemory::totalBytes();
            use.totalBytes += inPython;
            channel.send(MemorySample{elapsed.count(), use.tensorBytes, use.totalBytes, use.reservedBytes,
                                      use.deviceBytes, control.phase(), use.contextBytes});
        }
        // Samples thin out with time, so that a run of days still has few.
        wakeUp.wait_for(lock, stop, std::max(Seconds(0.02), elapsed / 1000), [] { return false; });
    }
}

} // namespace

MemorySampler::MemorySampler(const Device &device, const JobControl &control, Channel &channel)
    : thread_([&](const std::stop_token &stop) { sample(stop, device, control, channel); }) {}

} // namespace blindspot
