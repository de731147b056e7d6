#include "attack/tasks.h"
#include "core/errors.h"
#include "core/text.h"
#include "worker/memory_sampler.h"
#include "worker/witness.h"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>

namespace blindspot {
namespace {

Ended runJob(const Job &job, LoadedModel &model, Witness &witness, JobControl &control, Channel &channel) {
    std::unique_ptr<Device> device;
    Ended ended{Outcome::Finished};
    try {
        device = Device::open(job.spec.device);
        const JobContext context{job,
                                 *device,
                                 model,
                                 [&](const Event &event) { channel.send(event); },
                                 [&] { return control.seconds(); },
                                 [&](int part) { return control.fetch(part); },
                                 [&](int frame) { return control.fetchFrame(frame); }};
        if (job.spec.stepCount() > 0 || !job.modelSha256.empty())
            channel.send(witness.provenanceOf(job));
        model.makeRoomFor(job, device->torchDevice(), job.spec.precision, context.budgetBytes());
        device->trim();
        device->restartPeak();
        const MemorySampler sampler(*device, control, channel);
        runTask(context);
    } catch (const Cancelled &) {
        ended = control.wasStoppedFromOutside() ? Ended{Outcome::Failed, "The worker was told to stop (signal 15)."}
                                                : Ended{Outcome::Cancelled};
    } catch (const BadInput &error) {
        ended = {Outcome::BadInput, error.what()};
    } catch (const OverBudget &error) {
        ended = {.outcome = Outcome::OverBudget, .message = error.what(), .enoughBytes = error.enoughBytes};
    } catch (const c10::OutOfMemoryError &error) {
        ended = {Outcome::OverBudget, "Memory ran out even with the leanest plan (" + firstLine(error.msg()) +
                                          "); raise --budget or select fewer views."};
    } catch (const std::exception &error) {
        ended = {Outcome::Failed, firstLine(error.what())};
    }
    if (device) {
        ended.peakBytes = device->peakBytes();
        device->enforceBudget(INT64_MAX);
        if (job.isOneOfMany && ended.outcome != Outcome::Failed)
            device->trim(); // An idle worker should hold little.
    }
    return ended;
}

[[noreturn]] void serve() {
    Channel channel;
    JobControl control(channel);
    LoadedModel model([&](Phase next) { control.check(next); });
    Witness witness;
    Frame frame;
    while (std::optional<Job> job = control.nextJob()) {
        if (!job->frame.pixels.empty())
            frame = job->frame;
        job->frame = frame;
        channel.send(runJob(*job, model, witness, control, channel));
    }
    _exit(0); // Unloading LibTorch takes a noticeable time, and nothing is left to flush.
}

} // namespace
} // namespace blindspot

int main() {
    if (isatty(STDIN_FILENO) != 0) {
        std::cerr << "blindspot-worker is started by blindspot; run that instead.\n";
        return 2;
    }
    (void)std::signal(SIGPIPE, SIG_IGN);
    // If the system runs out of memory, it should end this process and not the window.
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    try {
        blindspot::serve();
    } catch (const std::exception &error) {
        std::cerr << "A request cannot be read: " << error.what() << '\n';
        return 1;
    }
}
