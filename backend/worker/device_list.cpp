#include "worker/device_list.h"

#include "engine/gpu/cuda_module.h"
#include "engine/gpu/nvml.h"
#include "engine/host_memory.h"

#include <fstream>

namespace blindspot {
namespace {

DeviceInfo describe(const Gpu &gpu, size_t index) {
    DeviceInfo info{"cuda:" + std::to_string(index), gpu.name, gpu.totalBytes, {}, gpu.uuid};
    if (const std::optional<NvmlCard> card = NvmlCard::find(gpu.uuid)) {
        info.nvmlIndex = card->index();
        if (const std::optional<NvmlCard::Memory> memory = card->memory())
            info.freeBytes = memory->freeBytes;
    }
    return info;
}

} // namespace

std::string processorModel() {
    std::ifstream facts("/proc/cpuinfo");
    for (std::string line; std::getline(facts, line);) {
        if (const size_t colon = line.find(": "); line.starts_with("model name") && colon != std::string::npos)
            return line.substr(colon + 2);
    }
    return "CPU";
}

DeviceList findDevices() {
    DeviceList list{{{"cpu", processorModel(), totalHostBytes(), availableHostBytes()}}};
    if (const std::optional<NvidiaDriver> driver = nvidiaDriver())
        list.driver = {driver->version, driver->cudaMajor, driver->gpuCount};
    CudaModule *module = nullptr;
    try {
        module = &cudaModule();
        for (size_t index = 0; const Gpu &gpu : module->gpus())
            list.devices.push_back(describe(gpu, index++));
    } catch (const NoCuda &reason) {
        list.notes.push_back(std::string("No GPU can be used: ") + reason.what() + ".");
        list.moduleProblem = module == nullptr ? reason.what() : "";
    }
    if (std::ranges::any_of(list.devices, [](const DeviceInfo &info) { return !info.freeBytes; }))
        list.notes.emplace_back("NVML does not say how much of each GPU is free.");
    return list;
}

} // namespace blindspot
