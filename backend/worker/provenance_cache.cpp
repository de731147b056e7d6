#include "worker/provenance_cache.h"

#include "attack/live/live_module.h"
#include "core/errors.h"
#include "core/files.h"
#include "core/sha256.h"
#include "worker/device_list.h"

#include <ATen/Parallel.h>
#include <ATen/Version.h>
#include <torch/csrc/api/include/torch/version.h>

namespace blindspot {
namespace {

/// With the instructions that are in use, since they decide the order of sums.
std::string processorName() {
    std::string name = processorModel() + ", " + at::get_cpu_capability();
    for (const char *limit : {"ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"}) {
        if (const char *value = std::getenv(limit)) // NOLINT(concurrency-mt-unsafe): no other thread is running.
            name.append(", ").append(limit).append("=").append(value);
    }
    return name;
}

} // namespace

void ProvenanceCache::noteMachine(const Device &device) {
    if (known_.build.empty())
        known_ = {.blindspot = BLINDSPOT_VERSION,
                  .build = sha256OfFile("/proc/self/exe", "worker"),
                  .torch = TORCH_VERSION,
                  .threads = at::get_num_threads(),
                  .rules = CurrentRules};
    known_.device = device.torchDevice().str();
    known_.processor = device.torchDevice().is_cpu() ? processorName() : device.gpuName();
}

Provenance ProvenanceCache::provenanceOf(const LiveModule &model, const Device &device) {
    noteMachine(device);
    Provenance made = known_;
    const LiveModule::Identity &own = model.identity();
    std::tie(made.modelSha256, made.sourceSha256, made.modelBytes, made.torch, made.threads) =
        std::tie(own.sha256, own.sourceSha256, own.weightBytes, own.versions, own.threads);
    return made;
}

Provenance ProvenanceCache::provenanceOf(const Job &job, const Device &device) {
    noteMachine(device);
    const std::string &path = job.spec.model;
    requireReadableFile(path, "model file");
    if (const std::tuple file{path, std::filesystem::last_write_time(path), std::filesystem::file_size(path)};
        file != hashed_) {
        known_.modelSha256 = sha256OfFile(path, "model file");
        known_.modelBytes = static_cast<int64_t>(std::get<2>(file));
        hashed_ = file;
    }
    if (!job.modelSha256.empty() && job.modelSha256 != known_.modelSha256)
        throw BadInput(changedModelText(path, known_.modelSha256, job.modelSha256));
    return known_;
}

} // namespace blindspot
