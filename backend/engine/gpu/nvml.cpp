#include "engine/gpu/nvml.h"

#include <dlfcn.h>

#include <vector>

namespace blindspot {
namespace {

// NVML's binary interface, as of drivers 510 and later. Not every toolkit has its header.
constexpr int Success = 0;
constexpr int InsufficientSize = 7;
constexpr int FunctionNotFound = 13;
constexpr uint64_t NotAvailable = UINT64_MAX;

struct MemoryV2 {
    unsigned version = sizeof(MemoryV2) | (2U << 24U);
    uint64_t total = 0;
    uint64_t reserved = 0;
    uint64_t free = 0;
    uint64_t used = 0;
};

struct ProcessV2 {
    unsigned pid;
    uint64_t usedBytes;
    unsigned gpuInstance;
    unsigned computeInstance;
};

template <class... Arguments> int call(const char *function, Arguments... arguments) {
    static void *const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    void *entry = library != nullptr ? dlsym(library, function) : nullptr;
    return entry != nullptr ? reinterpret_cast<int (*)(Arguments...)>(entry)(arguments...) : FunctionNotFound;
}

} // namespace

std::optional<NvmlCard> NvmlCard::find(const std::string &uuid) {
    static const bool isReady = call("nvmlInit_v2") == Success;
    for (const char *prefix : {"GPU-", "MIG-"}) {
        if (void *handle = nullptr;
            isReady && call("nvmlDeviceGetHandleByUUID", (prefix + uuid).c_str(), &handle) == Success)
            return NvmlCard(handle);
    }
    return {};
}

std::optional<NvmlCard::Memory> NvmlCard::memory() const {
    MemoryV2 now;
    if (call("nvmlDeviceGetMemoryInfo_v2", handle_, &now) != Success)
        return {};
    return Memory{static_cast<int64_t>(now.used), static_cast<int64_t>(now.free)};
}

std::map<unsigned, int64_t> NvmlCard::processes() const {
    constexpr unsigned RoomForNewcomers = 16;
    std::vector<ProcessV2> listed;
    unsigned count = 0;
    int status = InsufficientSize;
    for (int attempt = 0; attempt < 3 && status == InsufficientSize; ++attempt) {
        count += RoomForNewcomers;
        listed.resize(count);
        status = call("nvmlDeviceGetComputeRunningProcesses_v3", handle_, &count, listed.data());
    }
    listed.resize(status == Success ? count : 0);
    std::map<unsigned, int64_t> bytes;
    for (const ProcessV2 &process : listed) {
        if (process.usedBytes != NotAvailable)
            bytes[process.pid] = static_cast<int64_t>(process.usedBytes);
    }
    return bytes;
}

std::optional<int> NvmlCard::index() const {
    unsigned index = 0;
    return call("nvmlDeviceGetIndex", handle_, &index) == Success ? std::optional(static_cast<int>(index))
                                                                  : std::nullopt;
}

} // namespace blindspot
