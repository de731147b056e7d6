#include "attack/live/live_memory.h"
#include "attack/model/loaded_model.h"
#include "attack/tasks/tasks.h"
#include "core/errors.h"
#include "core/model_name.h"
#include "core/text.h"
#include "engine/out_of_memory.h"
#include "protocol/codec.h"
#include "worker/chosen_device.h"
#include "worker/device_list.h"
#include "worker/memory_sampler.h"
#include "worker/provenance_cache.h"

#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iostream>

namespace blindspot {
namespace {

/// For the exception that is being handled.
Ended endOf(JobControl &control) {
    const auto outOfMemory = [](const c10::Error &error) {
        return Ended{Outcome::OverBudget, "Memory ran out even with the leanest plan (" + firstLine(error.msg()) +
                                              "); raise --budget or select fewer views."};
    };
    try {
        throw;
    } catch (const Cancelled &) {
        return control.wasStoppedFromOutside() ? Ended{Outcome::Failed, "The worker was told to stop (signal 15)."}
                                               : Ended{Outcome::Cancelled};
    } catch (const BadInput &error) {
        return {Outcome::BadInput, error.what()};
    } catch (const OverBudget &error) {
        return {.outcome = Outcome::OverBudget, .message = error.what(), .enoughBytes = error.enoughBytes};
    } catch (const ModelFailed &error) {
        return {Outcome::Failed, error.what()};
    } catch (const c10::Error &error) {
        return isOutOfMemory(error) ? outOfMemory(error) : Ended{Outcome::Failed, firstLine(error.msg())};
    } catch (const std::exception &error) {
        return {Outcome::Failed, firstLine(error.what())};
    }
}

/// What lasts from one job to the next.
struct WorkerState {
    Channel channel;
    JobControl control{channel};
    ChosenDevice chosen;
    LoadedModel model{[this](Phase next) { control.check(next); }};
    ProvenanceCache provenance;
};

void runOn(Device &device, Job job, WorkerState &worker) {
    JobControl &control = worker.control;
    const JobContext context{job,
                             device,
                             worker.model,
                             [&](const Event &event) { worker.channel.send(event); },
                             [&] { return control.seconds(); },
                             [&](const FetchTensor &tensor) { return control.fetch(tensor); },
                             [&](const FetchFrame &wanted) { return control.fetchFrame(wanted); },
                             [&] { return control.claim(); }};
    for (const Caution &caution : worker.chosen.cautions())
        context.report(Warning{caution.code, caution.message});
    const LiveModule *live = isLiveModel(job.spec.model) ? &worker.model.begin(job, device) : nullptr;
    if (job.spec.stepCount() > 0 || job.spec.isOnDataSet() || !job.modelSha256.empty()) {
        const Provenance made = live != nullptr ? worker.provenance.provenanceOf(*live, device)
                                                : worker.provenance.provenanceOf(job, device);
        job.modelSha256 = made.modelSha256; // A job that reads the file again must find the same.
        context.report(made);
    }
    worker.model.makeRoomFor(job, worker.model.knownPast(job, device.torchDevice()),
                             {device.torchDevice(), job.spec.precision, context.budgetBytes()});
    device.trim();
    device.restartPeak();
    const MemorySampler sampler(device, control, worker.channel);
    runTask(context);
}

Ended runJob(const Job &job, WorkerState &worker) {
    Device *device = nullptr;
    Ended ended{Outcome::Finished};
    try {
        device = &worker.chosen.open(job.spec.device);
        runOn(*device, job, worker);
    } catch (const std::exception &) {
        ended = endOf(worker.control);
    }
    if (device == nullptr)
        return ended;
    ended.peakBytes = LiveMemory::takePeakBytes(device->peakBytes());
    // A GPU reports its errors late, so whatever was thrown may be only a symptom.
    if (const std::string fault = device->stickyError(); !fault.empty())
        return {Outcome::Failed, "The GPU failed: " + fault + ".", ended.peakBytes, 0, TransientFault::DeviceFault};
    device->enforceBudget(INT64_MAX);
    if (job.isOneOfMany && ended.outcome != Outcome::Failed)
        device->trim(); // An idle worker should hold little.
    return ended;
}

[[noreturn]] void serve() {
    WorkerState worker;
    Frame frame;
    while (std::optional<Job> job = worker.control.nextJob()) {
        if (!job->frame.pixels.empty())
            frame = job->frame;
        job->frame = frame;
        worker.channel.send(runJob(*job, worker));
    }
    _exit(0); // Unloading LibTorch takes a noticeable time, and nothing is left to flush.
}

} // namespace
} // namespace blindspot

int main(int count, char **words) {
    if (isatty(STDIN_FILENO) != 0) {
        std::cerr << "blindspot-worker is started by blindspot; run that instead.\n";
        return 2;
    }
    (void)std::signal(SIGPIPE, SIG_IGN);
    // If the system runs out of memory, it should end this process and not the window.
    std::ofstream("/proc/self/oom_score_adj") << 1000;
    try {
        if (count == 1 || std::string_view(words[1]) != "--devices")
            blindspot::serve();
        blindspot::Channel channel;
        channel.send(blindspot::encode(blindspot::findDevices()));
    } catch (const std::exception &error) {
        std::cerr << "The worker cannot go on: " << error.what() << '\n';
        return 1;
    }
}
