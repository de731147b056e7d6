#include "stand_in/machine.h"

#include <nvml.h>
#include <unistd.h>

#include <utility>

// The part of NVML's C interface that the worker uses.
using namespace blindspot;
using namespace blindspot::stand_in;

struct nvmlDevice_st { // NOLINT(readability-identifier-naming)
    unsigned index;
};

namespace {

/// So many that the first buffer that they are asked for with is too small.
constexpr unsigned OtherProcesses = 20;
constexpr unsigned FirstHostId = 5000000;

std::array<nvmlDevice_st, 3> &handles() {
    static std::array<nvmlDevice_st, 3> all{{{0}, {1}, {2}}};
    return all;
}

bool isOpen(nvmlDevice_t card) { return std::cmp_equal(card->index, openCard()); }

} // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

nvmlReturn_t nvmlInit_v2() {
    return setting("STAND_IN_NVML") == "absent" ? NVML_ERROR_DRIVER_NOT_LOADED : NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length) {
    const std::string text = setting("STAND_IN_DRIVER").empty() ? "580.95" : setting("STAND_IN_DRIVER");
    version[text.copy(version, length - 1)] = 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *cuda) {
    const int driver = setting("STAND_IN_DRIVER").empty() ? 580 : std::stoi(setting("STAND_IN_DRIVER"));
    *cuda = driver >= 580 ? 13000 : driver >= 525 ? 12020 : 11040;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count) {
    *count = static_cast<unsigned>(cards().size());
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device) {
    const auto found = std::ranges::find_if(cards(), [&](const Gpu &card) { return "GPU-" + card.uuid == uuid; });
    if (found == cards().end())
        return NVML_ERROR_NOT_FOUND;
    *device = &handles().at(static_cast<size_t>(found - cards().begin()));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index) {
    *index = device->index;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory) {
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    memory->total = static_cast<unsigned long long>(cards().at(device->index).totalBytes);
    memory->reserved = 0;
    const bool isBusy = setting("STAND_IN_BUSY_CARD") == std::to_string(device->index);
    const int64_t used =
        (isBusy ? cards().at(device->index).totalBytes : othersBytes()) + (isOpen(device) ? ownBytes() : 0);
    memory->used = static_cast<unsigned long long>(used);
    memory->free = memory->total - memory->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *infos) {
    std::vector<nvmlProcessInfo_t> listed;
    for (unsigned other = 0; other < OtherProcesses && othersBytes() > 0; ++other)
        listed.push_back(
            {FirstHostId + 1 + other, static_cast<unsigned long long>(othersBytes()) / OtherProcesses, ~0U, ~0U});
    if (isOpen(device))
        listed.push_back({setting("STAND_IN_NVML") == "container" ? FirstHostId : static_cast<unsigned>(getpid()),
                          static_cast<unsigned long long>(ownBytes()), ~0U, ~0U});
    if (setting("STAND_IN_NVML") == "silent")
        listed.clear();
    if (std::exchange(*count, static_cast<unsigned>(listed.size())) < listed.size())
        return NVML_ERROR_INSUFFICIENT_SIZE;
    std::ranges::copy(listed, infos);
    return NVML_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
