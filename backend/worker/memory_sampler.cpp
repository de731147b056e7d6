#include "worker/memory_sampler.h"

#include <chrono>
#include <condition_variable>

namespace blindspot {
namespace {

using Seconds = std::chrono::duration<double>;

void sample(const std::stop_token &stop, const Device &device, Channel &channel) {
    const auto start = std::chrono::steady_clock::now();
    std::mutex mutex;
    std::condition_variable_any wakeUp;
    std::unique_lock lock(mutex);
    while (!stop.stop_requested()) {
        const Seconds elapsed = std::chrono::steady_clock::now() - start;
        const MemoryUse use = device.use();
        channel.send(MemorySample{elapsed.count(), use.tensorBytes, use.totalBytes});
        // Samples thin out with time, so that a run of days still has few.
        wakeUp.wait_for(lock, stop, std::max(Seconds(0.02), elapsed / 1000), [] { return false; });
    }
}

} // namespace

MemorySampler::MemorySampler(const Device &device, Channel &channel)
    : thread_([&](const std::stop_token &stop) { sample(stop, device, channel); }) {}

} // namespace blindspot
