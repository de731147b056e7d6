#include "checks.h"

#include "attack/tasks.h"
#include "core/files.h"
#include "core/text.h"

#include <chrono>
#include <fstream>

// The half of gpu-check that has the engine. tools/gpu_check/__main__.py gives it its arguments:
//   DEVICE
//   DEVICE MODEL PIXELS HEIGHT WIDTH SELECTED_VIEWS BUDGET_MIB PRECISION REPEAT OUT
namespace blindspot {
namespace {

Job gradientJob(const std::vector<std::string> &words) {
    Job job{{.task = Task::Gradient, .model = words.at(1), .repeat = std::stoi(words.at(8))}};
    const std::string bytes = readFile(words.at(2), "file of pixels");
    job.frame = {job.spec.card.cameras,
                 {{std::ssize(job.spec.card.cameras), std::stoll(words.at(3)), std::stoll(words.at(4)), 3},
                  std::vector<uint8_t>(bytes.begin(), bytes.end())}};
    if (job.frame.pixels.elements().size() != bytes.size())
        throw std::runtime_error("The file of pixels has another size.");
    job.spec.card.input.hasBatchAxis = true;
    job.spec.card.output.classAxis = 1;
    job.spec.selection.views = job.frame.cameras;
    job.spec.selection.views.resize(std::stoul(words.at(5)));
    if (const int64_t budget = std::stoll(words.at(6)); budget > 0)
        job.spec.budgetBytes = budget * MiB;
    job.spec.precision = words.at(7) == "tf32" ? Precision::Tf32 : Precision::Float32;
    return job;
}

/// As the worker takes it. Prints its figures as JSON.
void takeGradient(Device &device, const Job &job, const std::string &out) {
    double seconds = 0;
    Planned plan;
    std::vector<std::string> codes;
    const auto note = [&](const Event &event) {
        if (const auto *step = std::get_if<Step>(&event)) {
            seconds = step->seconds;
        } else if (const auto *planned = std::get_if<Planned>(&event)) {
            plan = *planned;
        } else if (const auto *warning = std::get_if<Warning>(&event)) {
            codes.push_back('"' + warning->code + '"');
        } else if (const auto *result = std::get_if<Result>(&event)) {
            const Array<uint8_t> bytes = result->values.bytes();
            std::ofstream(out, std::ios::binary)
                .write(reinterpret_cast<const char *>(bytes.data()), std::ssize(bytes.elements()));
        }
    };
    LoadedModel model([](Phase) {});
    device.restartPeak();
    runTask({job, device, model, note, [] {
                 return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
             }});
    std::cout << R"({"step_seconds": )" << seconds << R"(, "peak_bytes": )" << device.peakBytes()
              << R"(, "context_bytes": )" << device.use().contextBytes << R"(, "planned_peak_bytes": )"
              << plan.peakBytes << R"(, "warnings": [)" << joined(codes) << "]}\n";
}

int run(const std::vector<std::string> &words) {
    const std::unique_ptr<Device> device = Device::open(words.at(0));
    if (words.size() > 1) {
        takeGradient(*device, gradientJob(words), words.at(9));
        return 0;
    }
    Checks meters;
    Checks kernels;
    checkMeters(*device, meters);
    checkKernels(*device, kernels);
    return meters.hasFailed || kernels.hasFailed ? 1 : 0;
}

} // namespace
} // namespace blindspot

int main(int count, char **words) {
    try {
        return blindspot::run({words + 1, words + count});
    } catch (const std::exception &error) {
        std::cerr << blindspot::firstLine(error.what()) << '\n';
        return 2;
    }
}
