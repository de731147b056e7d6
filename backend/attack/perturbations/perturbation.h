#pragma once

#include "attack/pixels.h"
#include "attack/score.h"
#include "protocol/job.h"

namespace blindspot {

/// What an attack may change: parameters, the set that they must stay in, and the pixels that they make.
/// It holds no parameters itself, and changes those that it is given in place.
///
///     Tensors parameters = perturbation->identity(at::kFloat);
///     perturbation->start(parameters, 0);
///     Tensors gradient = perturbation->pullBack(parameters, gradientAt(perturbation->pixels(parameters)));
///     perturbation->step(parameters, gradient, sizes, heatmap);
class Perturbation {
public:
    /// A selected view's change of pixels. One at a time, since all at once would add to the peak.
    using Difference = std::function<at::Tensor(size_t view)>;

    virtual ~Perturbation() = default;

    /// The parameters that change nothing.
    virtual Tensors identity(at::ScalarType type) const = 0;
    /// The camera that each tensor of the parameters belongs to. Empty if they belong to none.
    virtual std::vector<std::string> cameras() const = 0;
    /// Whether each tensor is one selected view's, and leaves the others free.
    virtual bool isByView() const = 0;

    /// Of the selected views.
    virtual Tensors pixels(const Tensors &parameters) const = 0;
    /// From the gradient for pixels() to that for the parameters.
    virtual Tensors pullBack(const Tensors &parameters, Tensors pixelGradient) const = 0;

    /// From identity() to where that start of an attack begins. It depends only on the seed and `restart`.
    virtual void start(const Tensors &parameters, int restart) const = 0;
    virtual void project(const Tensors &parameters) const = 0;
    /// Moves each tensor by its size, the steepest way along `direction` in its own norm; then projects and draws.
    virtual void step(const Tensors &parameters, const Tensors &direction, const std::vector<double> &sizes,
                      const HeatmapBuilder &heatmap) const = 0;
    virtual void draw(const Tensors &parameters, const HeatmapBuilder &heatmap) const = 0;
    virtual Heatmap finish(const HeatmapBuilder &heatmap) const = 0;

    /// As it is exported: float32, and strictly within bounds, which rounding can leave the parameters just outside.
    virtual Difference difference(const Tensors &parameters) const = 0;
    virtual void setDifference(const Tensors &parameters, const Difference &difference) const = 0;
    virtual PerturbationSize sizeOf(const Tensors &parameters) const = 0;
    /// For Rounding::upFrom.
    virtual float roundsUpFrom(const Tensors & /*parameters*/) const { return 0.5; }
    /// Makes the pixels those of the exported 8-bit images, as attackedLevel() gives them.
    virtual void roundToLevels(const Tensors &parameters, float upFrom) const = 0;
    /// Makes them the random baseline for a result of that size.
    virtual void becomeNoise(const Tensors &parameters, const PerturbationSize &size) const = 0;
};

/// The one that the job's settings ask for. Both must outlive it.
std::unique_ptr<Perturbation> makePerturbation(const Job &job, const std::vector<SelectedView> &views);

std::unique_ptr<Perturbation> makeL2Ball(const Job &job, const std::vector<SelectedView> &views);
std::unique_ptr<Perturbation> makePatch(const Job &job, const std::vector<SelectedView> &views);
std::unique_ptr<Perturbation> makeOverlay(const Job &job, const std::vector<SelectedView> &views);
std::unique_ptr<Perturbation> makeLaidPatch(const Job &job, const std::vector<SelectedView> &views);
std::unique_ptr<Perturbation> makeCorruption(const Job &job, const std::vector<SelectedView> &views);

} // namespace blindspot
