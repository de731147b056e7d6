#include "engine/speed.h"

#include <ATen/ops/conv2d.h>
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

} // namespace

Speed measureSpeed(at::Device device, at::ScalarType type) {
    const auto filled = [&](at::IntArrayRef sizes) {
        return at::ones(sizes, at::device(device).dtype(type)).contiguous(at::MemoryFormat::ChannelsLast);
    };
    const at::Tensor image = filled({1, 128, 128, 192});
    const at::Tensor weight = filled({128, 128, 3, 3});
    const double flops = 2 * static_cast<double>(image.numel() * weight[0].numel());
    const double convolving = bestSeconds([&] { return at::conv2d(image, weight, {}, 1, at::IntArrayRef{1, 1}); });
    const at::Tensor large = at::ones({16, 1024, 1024}, device); // Larger than the caches.
    const double adding = bestSeconds([&] { return large.add(1); });
    return {flops / convolving, 2 * static_cast<double>(large.nbytes()) / adding};
}

} // namespace blindspot
