#include "attack/tasks.h"
#include "core/errors.h"
#include "core/text.h"
#include "worker/channel.h"
#include "worker/memory_sampler.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <fstream>
#include <iostream>
#include <thread>

namespace blindspot {
namespace {

std::atomic<bool> wasTerminated = false;

/// A scheduler signals the parent too, which then cancels the job in its usual way.
bool parentCancelsSoon(const Channel &channel) {
    for (int wait = 0; wait < 100 && !channel.isClosed(); ++wait)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    return channel.isClosed();
}

Ended serve(Channel &channel) {
    std::unique_ptr<Device> device;
    const auto ended = [&](Outcome outcome, std::string message) {
        return Ended{outcome, std::move(message), device ? device->peakBytes() : 0};
    };
    try {
        const std::optional<Job> job = Channel::receiveJob();
        if (!job)
            throw Cancelled();
        device = Device::open(job->spec.device);
        const MemorySampler sampler(*device, channel);
        const auto checkStop = [&] {
            if (channel.isClosed() || wasTerminated)
                throw Cancelled();
        };
        runTask({*job, *device, [&](const Event &event) { channel.send(event); }, checkStop});
        return ended(Outcome::Finished, "");
    } catch (const Cancelled &) {
        if (wasTerminated && !parentCancelsSoon(channel))
            return ended(Outcome::Failed, "The worker was told to stop (signal 15).");
        return ended(Outcome::Cancelled, "");
    } catch (const BadInput &error) {
        return ended(Outcome::BadInput, error.what());
    } catch (const OverBudget &error) {
        return ended(Outcome::OverBudget, error.what());
    } catch (const c10::OutOfMemoryError &error) {
        return ended(Outcome::OverBudget, "Memory ran out even with the leanest plan (" + firstLine(error.msg()) +
                                              "); raise --budget or select fewer views.");
    } catch (const std::exception &error) {
        return ended(Outcome::Failed, firstLine(error.what()));
    }
}

} // namespace
} // namespace blindspot

int main() {
    if (isatty(STDIN_FILENO) != 0) {
        std::cerr << "blindspot-worker is started by blindspot; run that instead.\n";
        return 2;
    }
    (void)std::signal(SIGTERM, [](int) { blindspot::wasTerminated = true; });
    (void)std::signal(SIGPIPE, SIG_IGN);
    // If the system runs out of memory, it should end this process and not the window.
    std::ofstream("/proc/self/oom_score_adj") << 1000;

    blindspot::Channel channel;
    channel.send(blindspot::serve(channel));
    _exit(0); // Unloading LibTorch takes a noticeable time, and nothing is left to flush.
}
