#include "cli/commands.h"
#include "cli/order.h"
#include "cli/outcome.h"
#include "cli/terminal_job.h"
#include "cli/window_program.h"
#include "core/errors.h"
#include "jobs/workers/devices.h"
#include "jobs/workers/libtorch.h"

#include <QProcess>

#include <cmath>
#include <iomanip>
#include <sstream>

namespace blindspot {
namespace {

struct Diagnosis {
    std::string topic;
    std::string found;
    std::string mend; ///< Empty if nothing is wrong.
};

/// Two right float32 gradients are up to 0.7% apart, since ReLUs near zero flip.
constexpr double MostGradientDistance = 0.02;

int cudaMajorOf(const LibTorch &torch) { return QString::fromStdString(torch.cuda).section('.', 0, 0).toInt(); }

bool hasNvidiaGpu(const DeviceList &list) { return list.driver && list.driver->gpuCount > 0; }

/// How to get a PyTorch that suits the driver, if this one does not.
std::string mendForTorch(const LibTorch &torch, const DeviceList &list) {
    if (!hasNvidiaGpu(list) || !torch.cuda.empty())
        return {};
    return "It cannot use the GPU. In a checkout, run: BLINDSPOT_PYTHON=default ./run";
}

Diagnosis ofDriver(const LibTorch &torch, const DeviceList &list) {
    constexpr int OldestCuda = 12;
    if (!list.driver)
        return {"Driver", "NVIDIA's is not installed, or not loaded. Without it, only the CPU is used."};
    const int runs = list.driver->cudaMajor;
    Diagnosis diagnosis{"Driver", list.driver->version + ", which runs CUDA " + std::to_string(runs) + "."};
    if (hasNvidiaGpu(list) && runs < OldestCuda)
        diagnosis.mend = "Have NVIDIA's driver 580 or newer installed.";
    else if (hasNvidiaGpu(list) && runs < cudaMajorOf(torch))
        diagnosis.mend = "This PyTorch needs a newer one. In a checkout, this takes one that it runs: "
                         "BLINDSPOT_PYTHON=default ./run";
    return diagnosis;
}

Diagnosis ofModule(const DeviceList &list) {
    if (list.moduleProblem.empty())
        return {"CUDA module", "Loaded."};
    return {"CUDA module", "Not loaded: " + list.moduleProblem + ".",
            hasNvidiaGpu(list) ? "In a checkout, run: BLINDSPOT_CUDA=ON ./run" : ""};
}

/// For a driver and a module that are in order, and yet give no GPU.
Diagnosis ofMissingGpus(const DeviceList &list) {
    return {"GPUs", list.notes.empty() ? "None." : list.notes.front(),
            qEnvironmentVariableIsSet("CUDA_VISIBLE_DEVICES")
                ? "Run: unset CUDA_VISIBLE_DEVICES"
                : "Restart the machine, which a driver needs after it is upgraded."};
}

Run gradientOfDemo(const std::string &device) {
    Arguments demo{.command = gradientCommand, .views = {"CAM_FRONT"}, .hasDevice = true};
    demo.spec.device = device;
    Run run{makeOrder(demo, task::Gradient{}).job};
    runInTerminal(run);
    if (run.ended && run.ended->outcome == Outcome::Cancelled)
        throw Cancelled();
    return run;
}

/// Relative to the second.
double distanceBetween(std::span<const float> values, std::span<const float> reference) {
    double apart = 0;
    double size = 0;
    for (size_t index = 0; index < reference.size(); ++index) {
        apart += std::pow(static_cast<double>(values[index]) - reference[index], 2);
        size += std::pow(static_cast<double>(reference[index]), 2);
    }
    return std::sqrt(apart / size);
}

Diagnosis ofDevice(const DeviceInfo &info, const Run &run, const Run &onCpu) {
    const std::string what = info.name + ", " + memoryText(info) + ". ";
    const std::string check =
        "Use another --device, and report what this finds: ./run gpu-check --device " + info.device;
    if (!run.result) {
        const Ended ended = run.ended.value_or(Ended{});
        return {info.device, what + "No gradient: " + ended.message,
                ended.outcome == Outcome::OverBudget ? "End other programs that hold its memory."
                : namesGpu(info.device)              ? check
                                                     : "Build again from a fresh clone, with: ./run"};
    }
    if (!namesGpu(info.device) || !onCpu.result)
        return {info.device, what + "It takes the demo's gradient."};
    const double distance = distanceBetween(run.result->values.elements(), onCpu.result->values.elements());
    std::ostringstream found;
    found << what << "The demo's gradient is " << std::setprecision(2) << distance << " from the CPU's, of "
          << MostGradientDistance << " allowed.";
    return {info.device, found.str(), distance <= MostGradientDistance ? "" : check};
}

Diagnosis ofDisplay() {
    if (const std::string problem = whyWindowCannotStart(); !problem.empty())
        return {"Display", "Jobs need none. " + (hasDisplay() ? "" : problem), hasDisplay() ? problem : ""};
    if (!hasDisplay())
        return {"Display", "None. Only the window needs one."};
    if (QProcess::execute(windowProgram(), {TryDisplay}) == 0)
        return {"Display", "The window can open."};
    return {"Display", "DISPLAY is '" + qEnvironmentVariable("DISPLAY").toStdString() + "', and cannot be opened.",
            "Log in again with ssh -X, or open the window on your own machine and give it --host."};
}

std::vector<Diagnosis> diagnoseComputing() {
    LibTorch torch;
    DeviceList list;
    try {
        torch = findLibTorch();
        list = listDevices("");
    } catch (const BadInput &missing) {
        return {{"PyTorch", "Not found, so no device was tried.", missing.what()}};
    } catch (const std::runtime_error &failure) {
        return {{"PyTorch", failure.what(), "Build against the one that is here, with: ./run"}};
    }
    std::vector<Diagnosis> all{{"PyTorch",
                                torch.version +
                                    (torch.cuda.empty() ? ", without CUDA: " : ", for CUDA " + torch.cuda + ": ") +
                                    torch.origin + ".",
                                mendForTorch(torch, list)},
                               ofDriver(torch, list),
                               ofModule(list)};
    const bool hasCause = !std::ranges::all_of(all, &std::string::empty, &Diagnosis::mend);
    if (hasNvidiaGpu(list) && list.devices.size() == 1 && !hasCause)
        all.push_back(ofMissingGpus(list));
    const Run onCpu = gradientOfDemo("cpu");
    for (const DeviceInfo &info : list.devices) {
        if (!namesGpu(info.device))
            all.push_back(ofDevice(info, onCpu, onCpu));
        else if (!hasCause) // It would only fail for that.
            all.push_back(ofDevice(info, gradientOfDemo(info.device), onCpu));
    }
    return all;
}

} // namespace

int doctorCommand(const Arguments &arguments) {
    std::vector<Diagnosis> all = diagnoseComputing();
    all.push_back(ofDisplay());
    std::ostringstream text;
    Json findings = Json::array();
    bool isHealthy = true;
    for (const auto &[topic, found, mend] : all) {
        constexpr int TopicWidth = 13;
        text << std::left << std::setw(TopicWidth) << topic << found << '\n';
        findings.push_back({{"topic", topic}, {"found", found}});
        if (!mend.empty()) {
            text << std::setw(TopicWidth) << "  To mend:" << mend << '\n';
            findings.back()["mend"] = mend;
            isHealthy = false;
        }
    }
    text << (isHealthy ? "Nothing is wrong.\n" : "");
    reportSuccess(arguments, text.str(), {{"healthy", isHealthy}, {"findings", findings}});
    return isHealthy ? 0 : 1;
}

} // namespace blindspot
