#include "engine/speed.h"

#include "core/text.h"

#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/ones.h>

#include <chrono>

namespace blindspot {
namespace {

double bestSeconds(const std::function<at::Tensor()> &action) {
    double best = INFINITY;
    for (int attempt = 0; attempt < 6; ++attempt) {
        const auto start = std::chrono::steady_clock::now();
        action().as_strided({}, {}).item<float>(); // Reading an element waits for a GPU.
        best = std::min(best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    return best;
}

double flopsPerSecond(at::Device device, at::ScalarType type, int64_t roomBytes) {
    const auto filled = [&](at::IntArrayRef sizes) {
        return at::empty(sizes, at::device(device).dtype(type), at::MemoryFormat::ChannelsLast).fill_(1);
    };
    constexpr int64_t Channels = 128;
    constexpr int64_t Width = 192;
    constexpr int64_t RowBytes = 4 * Channels * Width * int64_t{sizeof(float)}; // In, out, and the library's copies.
    const at::Tensor image = filled({1, Channels, std::clamp<int64_t>(roomBytes / RowBytes, 4, 128), Width});
    const at::Tensor weight = filled({Channels, Channels, 3, 3});
    const double flops = 2 * static_cast<double>(image.numel() * weight[0].numel());
    return flops / bestSeconds([&] { return at::conv2d(image, weight, {}, 1, at::IntArrayRef{1, 1}); });
}

/// With room for it, the tensor is larger than the caches.
double bytesPerSecond(at::Device device, int64_t roomBytes) {
    const at::Tensor large = at::ones({std::clamp(roomBytes / 2, MiB, 64 * MiB) / int64_t{sizeof(float)}}, device);
    return 2 * static_cast<double>(large.nbytes()) / bestSeconds([&] { return large.add(1); });
}

} // namespace

Speed measureSpeed(at::Device device, at::ScalarType type, int64_t roomBytes) {
    return {flopsPerSecond(device, type, roomBytes), bytesPerSecond(device, roomBytes)};
}

} // namespace blindspot
