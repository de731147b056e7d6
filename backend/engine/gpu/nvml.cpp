#include "engine/gpu/nvml.h"

#include <dlfcn.h>
#include <nvml.h>

#include <array>
#include <vector>

namespace blindspot {
namespace {

/// `Function` is the type that nvml.h declares for it.
template <class Function, class... Arguments> nvmlReturn_t callByName(const char *name, Arguments... arguments) {
    static void *const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
    auto *entry = reinterpret_cast<Function *>(library != nullptr ? dlsym(library, name) : nullptr);
    return entry != nullptr ? entry(arguments...) : NVML_ERROR_FUNCTION_NOT_FOUND;
}

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage): one word must give both the name and the type.
#define CALL_NVML(function, ...) callByName<decltype(function)>(#function __VA_OPT__(, ) __VA_ARGS__)

bool isNvmlReady() {
    static const bool isReady = CALL_NVML(nvmlInit_v2) == NVML_SUCCESS;
    return isReady;
}

} // namespace

std::optional<NvidiaDriver> nvidiaDriver() {
    std::array<char, NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE> version{};
    int cuda = 0;
    unsigned count = 0;
    if (!isNvmlReady() ||
        CALL_NVML(nvmlSystemGetDriverVersion, version.data(), static_cast<unsigned>(version.size())) != NVML_SUCCESS ||
        CALL_NVML(nvmlSystemGetCudaDriverVersion_v2, &cuda) != NVML_SUCCESS ||
        CALL_NVML(nvmlDeviceGetCount_v2, &count) != NVML_SUCCESS)
        return {};
    return NvidiaDriver{version.data(), NVML_CUDA_DRIVER_VERSION_MAJOR(cuda), static_cast<int>(count)};
}

std::optional<NvmlCard> NvmlCard::find(const std::string &uuid) {
    for (const char *prefix : {"GPU-", "MIG-"}) {
        if (nvmlDevice_t handle = nullptr;
            isNvmlReady() && CALL_NVML(nvmlDeviceGetHandleByUUID, (prefix + uuid).c_str(), &handle) == NVML_SUCCESS)
            return NvmlCard(handle);
    }
    return {};
}

std::optional<NvmlCard::Memory> NvmlCard::memory() const {
    nvmlMemory_v2_t now{.version = nvmlMemory_v2};
    if (CALL_NVML(nvmlDeviceGetMemoryInfo_v2, handle_, &now) != NVML_SUCCESS)
        return {};
    return Memory{static_cast<int64_t>(now.used), static_cast<int64_t>(now.free)};
}

std::map<unsigned, int64_t> NvmlCard::processes() const {
    constexpr unsigned RoomForNewcomers = 16;
    std::vector<nvmlProcessInfo_t> listed;
    unsigned count = 0;
    nvmlReturn_t status = NVML_ERROR_INSUFFICIENT_SIZE;
    for (int attempt = 0; attempt < 3 && status == NVML_ERROR_INSUFFICIENT_SIZE; ++attempt) {
        count += RoomForNewcomers;
        listed.resize(count);
        status = CALL_NVML(nvmlDeviceGetComputeRunningProcesses_v3, handle_, &count, listed.data());
    }
    listed.resize(status == NVML_SUCCESS ? count : 0);
    std::map<unsigned, int64_t> bytes;
    for (const nvmlProcessInfo_t &process : listed) {
        if (const auto used = static_cast<int64_t>(process.usedGpuMemory); used != NVML_VALUE_NOT_AVAILABLE)
            bytes[process.pid] = used;
    }
    return bytes;
}

std::optional<int> NvmlCard::index() const {
    unsigned index = 0;
    return CALL_NVML(nvmlDeviceGetIndex, handle_, &index) == NVML_SUCCESS ? std::optional(static_cast<int>(index))
                                                                          : std::nullopt;
}

} // namespace blindspot
