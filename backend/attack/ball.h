#pragma once

#include "attack/pixels.h"
#include "graph/graph.h"
#include "protocol/job.h"

namespace blindspot {

/// Where an attack may move the selected pixels: within eps of the clean ones, and within [0, 1].
/// A point is the pixels of each selected view. An L2 ball spans all of them, unless they stand alone.
class Ball {
public:
    Ball(const std::vector<SelectedView> &views, const AttackSettings &settings) : views_(views), settings_(settings) {}

    const std::vector<SelectedView> &views() const { return views_; }

    /// Whether one view's change leaves the others free.
    bool isByView() const { return !isL2() || views_.front().standsAlone; }

    /// A uniformly random point. Each view's draw depends only on the seed, the restart and its index.
    void startRandomly(const Tensors &point, int restart) const;
    /// Random noise as large as that in the ball's norm: signs, Gaussian noise, or for a patch any colours.
    void becomeNoise(const Tensors &point, const PerturbationSize &size) const;
    /// Noise that changes each value as much as the point does.
    void scrambleSigns(const Tensors &point) const;
    void project(const Tensors &point) const;
    /// Moves each view by its size along screened `slopes`, as the norm has it, then projects and draws.
    void step(const Tensors &point, const Tensors &slopes, const std::vector<double> &sizes,
              const HeatmapBuilder &heatmap) const;
    Heatmap finish(const HeatmapBuilder &heatmap) const;

    /// Gives each view's change as float32, strictly within the ball, which rounding can leave the point just outside.
    std::function<at::Tensor(size_t view)> perturbation(const Tensors &point) const;
    PerturbationSize sizeOf(const Tensors &point, const Frame &frame) const;
    /// For Rounding::upFrom: as near to a half as keeps the rounded point within an L2 ball.
    float roundsUpFrom(const Tensors &point) const;
    /// Makes the pixels those of the exported 8-bit images, as attackedLevel() gives them.
    void roundToLevels(const Tensors &point, float upFrom) const;

private:
    enum class Noise : uint8_t { Uniform, Signs };

    bool isL2() const { return settings_.norm == Norm::L2; }
    void scatter(const Tensors &point, uint64_t stream, Noise noise, double size) const;
    /// By view, the L2 length over its ball, left on the device.
    Tensors lengthsOf(const std::function<at::Tensor(size_t view)> &ofView) const;
    Tensors distancesOf(const Tensors &point) const;

    const std::vector<SelectedView> &views_;
    const AttackSettings &settings_;
};

} // namespace blindspot
