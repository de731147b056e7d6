#pragma once

#include "attack/perturbations/perturbation.h"

#include <ATen/core/Generator.h>

namespace blindspot {

/// Each selected value stays within eps of the clean one, and within [0, 1]. The parameters are the pixels of the
/// selected views themselves. The L2 ball, the patch and the overlay are variations on it.
class Ball : public Perturbation {
public:
    Ball(const Job &job, const std::vector<SelectedView> &views)
        : job_(job), views_(views), eps_(job.spec.attack.eps) {}

    Tensors identity(at::ScalarType type) const override { return cleanPixels(views_, type); }
    std::vector<std::string> cameras() const override;
    bool isByView() const override { return true; }
    Tensors pixels(const Tensors &point) const override { return point; }
    Tensors pullBack(const Tensors & /*point*/, Tensors pixelGradient) const override { return pixelGradient; }

    void start(const Tensors &point, int restart) const override;
    void project(const Tensors &point) const override { clamp(point, eps_); }
    void step(const Tensors &point, const Tensors &direction, const std::vector<double> &sizes,
              const HeatmapBuilder &heatmap) const override;
    void draw(const Tensors &point, const HeatmapBuilder &heatmap) const override;
    Heatmap finish(const HeatmapBuilder &heatmap) const override { return heatmap.finish(eps_); }

    Difference difference(const Tensors &point) const override;
    void setDifference(const Tensors &point, const Difference &difference) const override;
    PerturbationSize sizeOf(const Tensors &point) const override;
    void roundToLevels(const Tensors &point, float upFrom) const override;
    void becomeNoise(const Tensors &point, const PerturbationSize &size) const override;

protected:
    /// The restarts have the streams from 0.
    static constexpr uint64_t NoiseStream = UINT64_MAX;

    /// To a random point of the ball.
    virtual void scatter(const Tensors &point, uint64_t stream) const;
    /// By view, what brings its change strictly within the ball.
    virtual std::vector<double> scalesOf(const Tensors &point) const { return std::vector(point.size(), 1.0); }
    /// Changes in 255ths, before they are rounded to the nearest.
    virtual at::Tensor beforeRounding(const at::Tensor &levels, float /*upFrom*/) const { return levels; }

    /// On the CPU, so that every device draws the same. Each view's draws depend only on the seed, stream and index.
    at::Generator generatorFor(size_t view, uint64_t stream) const;
    void fillRandomly(const Tensors &point, uint64_t stream,
                      const std::function<void(const at::Tensor &, const at::Generator &)> &fill) const;
    /// Takes the point for a change, and makes it pixels.
    void addClean(const Tensors &point, double bound) const;
    void clamp(const Tensors &point, double bound) const;
    /// Those before the views that only fill a batch.
    size_t scoredViewCount() const;

    const Job &job_;
    const std::vector<SelectedView> &views_;
    double eps_;
};

} // namespace blindspot
