#include "engine/profile.h"

#include "engine/gpu/cuda_module.h"

#include <chrono>
#include <fstream>

namespace blindspot {
namespace {

std::ofstream &profileFile() {
    static const char *const path = std::getenv("BLINDSPOT_PROFILE"); // NOLINT(concurrency-mt-unsafe)
    static std::ofstream file(path != nullptr ? path : "", std::ios::app);
    return file;
}

double secondsOnCpu(const std::function<void()> &work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

} // namespace

void runProfiled(Phase phase, std::string_view name, c10::Device device, const std::function<void()> &work) {
    if (!profileFile().is_open()) {
        work();
        return;
    }
    const double seconds = device.is_cuda() ? cudaModule().secondsOf(work) : secondsOnCpu(work);
    const char *word = phase == Phase::Recompute ? "recompute" : "forward";
    profileFile() << (phase == Phase::Backward ? "backward" : word) << ' ' << name << ' ' << seconds << '\n';
}

void endProfiledPass() {
    if (profileFile().is_open())
        profileFile() << '\n' << std::flush;
}

} // namespace blindspot
