#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

struct nvmlDevice_st; // NOLINT(readability-identifier-naming): nvml.h's.

namespace blindspot {

struct NvidiaDriver {
    std::string version;
    int cudaMajor = 0; ///< The newest that it runs.
    int gpuCount = 0;  ///< Whatever CUDA_VISIBLE_DEVICES says.
};

/// Nothing if none is installed and loaded.
std::optional<NvidiaDriver> nvidiaDriver();

/// A GPU as NVIDIA's management library sees it. The library comes with the driver, and is loaded at run time.
/// Members may be called from any thread, and give nothing where the driver will not say.
class NvmlCard {
public:
    /// By UUID, since NVML counts in another order than CUDA, and ignores CUDA_VISIBLE_DEVICES.
    static std::optional<NvmlCard> find(const std::string &uuid);

    struct Memory {
        int64_t usedBytes = 0; ///< By all programs.
        int64_t freeBytes = 0;
    };

    std::optional<Memory> memory() const;
    /// Bytes by process id. In a container the ids are the host's.
    std::map<unsigned, int64_t> processes() const;
    std::optional<int> index() const;

private:
    explicit NvmlCard(nvmlDevice_st *handle) : handle_(handle) {}

    nvmlDevice_st *handle_;
};

} // namespace blindspot
