#include "attack/tasks.h"
#include "core/errors.h"
#include "core/text.h"
#include "worker/channel.h"
#include "worker/memory_sampler.h"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>

namespace blindspot {
namespace {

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
            if (channel.isClosed())
                throw Cancelled();
        };
        runTask({*job, *device, [&](const Event &event) { channel.send(event); }, checkStop});
        return ended(Outcome::Finished, "");
    } catch (const Cancelled &) {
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
    // Ctrl-C reaches the whole process group. The parent answers it by closing our input, and still gets the result.
    (void)std::signal(SIGINT, SIG_IGN);
    (void)std::signal(SIGPIPE, SIG_IGN);
    // If the system runs out of memory, it should end this process and not the window.
    std::ofstream("/proc/self/oom_score_adj") << 1000;

    blindspot::Channel channel;
    channel.send(blindspot::serve(channel));
    _exit(0); // Unloading LibTorch takes a noticeable time, and nothing is left to flush.
}
