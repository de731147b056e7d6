#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace blindspot {

struct DeviceInfo {
    std::string device; ///< As --device takes it.
    std::string name;
    int64_t totalBytes = 0;
    std::optional<int64_t> freeBytes;
    std::string uuid;             ///< A GPU's.
    std::optional<int> nvmlIndex; ///< Its number in nvidia-smi, which CUDA's need not be.
};

struct DriverInfo {
    std::string version;
    int cudaMajor = 0; ///< The newest CUDA that it runs.
    int gpuCount = 0;  ///< Whatever CUDA_VISIBLE_DEVICES says.
};

/// What one machine can compute on.
struct DeviceList {
    std::vector<DeviceInfo> devices;
    std::vector<std::string> notes;   ///< Sentences on why there is no GPU, or no figure for one.
    std::optional<DriverInfo> driver; ///< NVIDIA's.
    std::string moduleProblem;        ///< A clause on why our CUDA module is not there, or nothing.
};

constexpr size_t MostDevices = 32;

/// The parts of "cuda:0,cuda:1". Never empty.
std::vector<std::string> devicesIn(const std::string &list);

inline bool namesGpu(const std::string &list) { return list.find("cuda") != std::string::npos; }

} // namespace blindspot
