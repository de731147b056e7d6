#include "stand_in/machine.h"

#include <unistd.h>

#include <utility>

// The part of NVML's C interface that the worker uses. A handle is the address of one of the cards.
using namespace blindspot;
using namespace blindspot::stand_in;

// NOLINTNEXTLINE(performance-enum-size): C's is an int.
enum Status : int { Success = 0, NotFound = 6, InsufficientSize = 7, DriverNotLoaded = 9, VersionMismatch = 25 };

struct Memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

struct Process {
    unsigned pid;
    unsigned long long usedGpuMemory;
    unsigned gpuInstanceId, computeInstanceId;
};

namespace {

/// So many that the first buffer that they are asked for with is too small.
constexpr unsigned OtherProcesses = 20;
constexpr unsigned FirstHostId = 5000000;

bool isOpen(const Gpu *card) { return card - cards().data() == openCard(); }

} // namespace

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage)
extern "C" {

Status nvmlInit_v2() { return setting("STAND_IN_NVML") == "absent" ? DriverNotLoaded : Success; }

Status nvmlDeviceGetHandleByUUID(const char *uuid, const Gpu **handle) {
    const auto found = std::ranges::find_if(cards(), [&](const Gpu &card) { return "GPU-" + card.uuid == uuid; });
    if (found == cards().end())
        return NotFound;
    *handle = &*found;
    return Success;
}

Status nvmlDeviceGetIndex(const Gpu *card, unsigned *index) {
    *index = static_cast<unsigned>(card - cards().data());
    return Success;
}

Status nvmlDeviceGetMemoryInfo_v2(const Gpu *card, Memory *memory) {
    if (memory->version != 0x02000028)
        return VersionMismatch;
    memory->total = static_cast<unsigned long long>(card->totalBytes);
    memory->reserved = 0;
    const bool isBusy = setting("STAND_IN_BUSY_CARD") == std::to_string(card - cards().data());
    const int64_t used = (isBusy ? card->totalBytes : othersBytes()) + (isOpen(card) ? ownBytes() : 0);
    memory->used = static_cast<unsigned long long>(used);
    memory->free = memory->total - memory->used;
    return Success;
}

Status nvmlDeviceGetComputeRunningProcesses_v3(const Gpu *card, unsigned *count, Process *processes) {
    std::vector<Process> listed;
    for (unsigned other = 0; other < OtherProcesses && othersBytes() > 0; ++other)
        listed.push_back(
            {FirstHostId + 1 + other, static_cast<unsigned long long>(othersBytes()) / OtherProcesses, ~0U, ~0U});
    if (isOpen(card))
        listed.push_back({setting("STAND_IN_NVML") == "container" ? FirstHostId : static_cast<unsigned>(getpid()),
                          static_cast<unsigned long long>(ownBytes()), ~0U, ~0U});
    if (setting("STAND_IN_NVML") == "silent")
        listed.clear();
    if (std::exchange(*count, static_cast<unsigned>(listed.size())) < listed.size())
        return InsufficientSize;
    std::ranges::copy(listed, processes);
    return Success;
}
}
// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)
