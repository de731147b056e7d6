#include "checks.h"

#include "core/text.h"

#include <ATen/Context.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>

namespace blindspot {
namespace {

constexpr int64_t BlockBytes = 256 * MiB;
/// The allocator takes memory in pages of up to 20 MiB.
constexpr int64_t PageSlack = 48 * MiB;

at::Tensor block(const Device &gpu) { return at::empty({BlockBytes}, at::device(gpu.torchDevice()).dtype(at::kByte)); }

bool isAboutABlock(int64_t bytes) { return std::abs(bytes - BlockBytes) <= PageSlack; }

MemoryUse settledUse(Device &gpu) {
    gpu.trim();
    return gpu.use();
}

bool refusesABlock(const Device &gpu) {
    try {
        block(gpu);
    } catch (const c10::OutOfMemoryError &) {
        return true;
    }
    return false;
}

} // namespace

void checkMeters(Device &gpu, Checks &checks) {
    const MemoryUse before = settledUse(gpu);
    gpu.restartPeak();
    const int64_t mostBefore = gpu.mostBytes();
    checks.require(before.contextBytes > 0, "NVML shows the context: " + formatBytes(before.contextBytes));
    {
        const at::Tensor held = block(gpu);
        const MemoryUse during = settledUse(gpu);
        checks.require(during.tensorBytes - before.tensorBytes == BlockBytes, "a tensor is counted as allocated");
        checks.require(isAboutABlock(during.totalBytes - before.totalBytes) &&
                           std::abs(during.contextBytes - before.contextBytes) <= PageSlack,
                       "the process grows by it, and the context does not");
        checks.require(during.deviceBytes >= during.totalBytes,
                       "the whole GPU has " + formatBytes(during.deviceBytes) + " in use");
        checks.require(std::abs(gpu.mostBytes() - mostBefore) <= PageSlack,
                       "CUDA's free memory falls by it (this fails if another program is allocating)");
    }
    checks.require(std::abs(settledUse(gpu).totalBytes - before.totalBytes) <= PageSlack,
                   "the current figure falls again");
    checks.require(isAboutABlock(gpu.peakBytes() - before.totalBytes), "the peak stays");
    gpu.restartPeak();
    checks.require(gpu.peakBytes() - before.totalBytes <= PageSlack, "the peak restarts");

    gpu.enforceBudget(before.totalBytes + BlockBytes / 2);
    checks.require(refusesABlock(gpu), "an allocation past the budget fails");
    gpu.enforceBudget(INT64_MAX);
    checks.require(!refusesABlock(gpu) && gpu.stickyError().empty(), "and leaves the GPU usable");

    // TF32 has ten bits after the point, and would lose this.
    constexpr float Fine = 1 + 1.0F / 8192;
    const at::Tensor image = at::ones({1, 64, 64, 64}, gpu.torchDevice()).mul_(Fine);
    const at::Tensor ones = at::ones({64, 64, 1, 1}, gpu.torchDevice());
    checks.require(at::conv2d(image, ones).min().item<float>() > 64.005 &&
                       image.view({-1, 64}).mm(ones.view({64, 64})).min().item<float>() > 64.005,
                   "TF32 is off");
    std::cout << "        With cuDNN and cuBLAS loaded, the context is " << formatBytes(settledUse(gpu).contextBytes)
              << ".\n";
}

} // namespace blindspot
