#include "attack/pixels.h"

#include "engine/kernel.h"
#include "graph/tensor_array.h"

#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/linalg_vector_norm.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>

namespace blindspot {
namespace {

at::Tensor screen(at::Tensor &gradient, const SelectedView &view, const HeatmapBuilder &heatmap) {
    if (!canOverwrite(gradient) || !gradient.is_contiguous(at::MemoryFormat::ChannelsLast))
        gradient = gradient.clone(at::MemoryFormat::ChannelsLast);
    const int cell = heatmap.cellPixels();
    if (canUsePixelLoops(gradient))
        return screenInOnePass(gradient, view, heatmap.cellsOf(view.index), cell);
    const at::Tensor nonFinite = gradient.masked_fill_(view.mask.logical_not(), 0).isfinite().logical_not_().sum();
    gradient.nan_to_num_(0, 0, 0);
    const at::Tensor magnitudes = gradient.abs();
    heatmap.cellsOf(view.index).copy_(at::max_pool2d(magnitudes, cell, cell, 0, 1, /*ceil_mode=*/true)[0].amax(0));
    return at::stack({nonFinite.to(at::kDouble), magnitudes.sum().to(at::kDouble)});
}

} // namespace

void clampToView(const at::Tensor &pixels, const SelectedView &view, double bound) {
    at::Tensor target = pixels;
    const at::Tensor clean = toPixels(view.bytes, pixels.scalar_type());
    at::where_out(target, view.mask, pixels, clean);
    pixels.clamp_min_(clean.sub(bound)).clamp_max_(clean.add_(bound)).clamp_(0, 1);
}

void startFrom(const at::Tensor &pixels, const SelectedView &view, const at::Tensor &delta, double bound) {
    clampToView(divideLevels(pixels.copy_(view.bytes)).add_(delta.to(pixels.options())), view, bound);
}

std::vector<Screening> screenGradients(std::span<at::Tensor> gradients, std::span<const SelectedView> views,
                                       const HeatmapBuilder &heatmap) {
    if (views.empty())
        return {};
    std::vector<at::Tensor> pending;
    pending.reserve(views.size());
    for (size_t view = 0; view < views.size(); ++view)
        pending.push_back(screen(gradients[view], views[view], heatmap));
    const Array<double> figures = toArray<double>(at::stack(pending));
    std::vector<Screening> screenings;
    screenings.reserve(views.size());
    for (size_t view = 0; view < views.size(); ++view)
        screenings.push_back({static_cast<int64_t>(figures.data()[2 * view]), figures.data()[2 * view + 1]});
    return screenings;
}

std::vector<Screening> recordGradients(Tensors &gradients, const std::vector<SelectedView> &views, const Frame &frame,
                                       at::Device device, Step &step) {
    const HeatmapBuilder heatmap(frame, device);
    std::vector<Screening> screenings = screenGradients(gradients, views, heatmap);
    step.cameras = frame.cameras;
    step.gradientByView.assign(frame.cameras.size(), 0);
    for (size_t view = 0; view < views.size(); ++view)
        step.gradientByView[views[view].index] = screenings[view].magnitudeSum;
    step.gradient = heatmap.finishWideRange();
    return screenings;
}

void drawPerturbation(const at::Tensor &pixels, const SelectedView &view, const HeatmapBuilder &heatmap) {
    const int cell = heatmap.cellPixels();
    const at::Tensor means = at::avg_pool2d(changeOf(pixels, view), cell, cell, 0, /*ceil_mode=*/true, false);
    heatmap.cellsOf(view.index).copy_(means[0].abs_().mean(0));
}

void stepUp(const at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, double stepSize,
            double bound, const HeatmapBuilder &heatmap) {
    if (canUsePixelLoops(pixels) && canUsePixelLoops(gradient)) {
        stepUpInOnePass(pixels, gradient, view, static_cast<float>(stepSize), static_cast<float>(bound),
                        heatmap.cellsOf(view.index), heatmap.cellPixels());
        return;
    }
    pixels.add_(gradient.sign(), stepSize);
    clampToView(pixels, view, bound);
    drawPerturbation(pixels, view, heatmap);
}

at::Tensor changeOf(const at::Tensor &pixels, const SelectedView &view) {
    return toPixels(view.bytes, pixels.scalar_type()).neg_().add_(pixels);
}

double normOf(const at::Tensor &tensor, double order) { return pendingNormOf(tensor, order).item<double>(); }

at::Tensor pendingNormOf(const at::Tensor &tensor, double order) {
    // In parts, since the sum is of a copy in the wider type.
    constexpr int64_t Parts = 8;
    const bool isImage = tensor.dim() == 4 && tensor.size(0) == 1;
    Tensors norms;
    for (const at::Tensor &part : isImage ? tensor.chunk(Parts, 2) : Tensors{tensor})
        norms.push_back(at::linalg_vector_norm(part, order, {}, false, at::kDouble));
    return at::linalg_vector_norm(at::stack(norms), order);
}

} // namespace blindspot
