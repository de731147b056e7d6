#include "attack/perturbations/ball.h"
#include "core/errors.h"
#include "core/text.h"
#include "graph/tensor_array.h"

#include <ATen/ExpandUtils.h>

namespace blindspot {
namespace {

/// A stored difference, which is added as it is.
class Overlay : public Ball {
public:
    using Ball::Ball;

    void start(const Tensors &point, int /*restart*/) const override {
        const Shape wanted = job_.frame.planarShape();
        const NamedArray &overlay = job_.given.at(0);
        if (!at::is_expandable_to(overlay.shape, wanted))
            throw BadInput("The overlay is " + formatShape(overlay.shape) + ", and the frame is " +
                           formatShape(wanted) + ".");
        const at::Tensor delta = toTensor(overlay.values).view(overlay.shape).expand(wanted);
        setDifference(point, [&](size_t view) { return delta[static_cast<int64_t>(views_[view].index)]; });
    }

    /// It belongs to no norm and may cover little, so its baseline is itself with random signs.
    void becomeNoise(const Tensors &point, const PerturbationSize & /*size*/) const override {
        start(point, 0);
        setDifference(point, [&](size_t view) {
            const at::Tensor change = changeOf(point[view], views_[view]);
            const at::Tensor signs = change.new_empty(change.sizes(), change.options().device(at::kCPU))
                                         .uniform_(-1, 1, generatorFor(view, NoiseStream));
            return change.copysign_(signs.to(change.device()));
        });
    }
};

/// An overlay that is made anew for each frame.
class CorruptedViews : public Overlay {
public:
    using Overlay::Overlay;

    void start(const Tensors &point, int /*restart*/) const override {
        const AttackSettings &settings = job_.spec.attack;
        for (size_t view = 0; view < views_.size(); ++view) {
            const Array<uint8_t> levels =
                corruptedView(job_.frame, views_[view].index, {settings.corruption, settings.severity},
                              {settings.seed, job_.spec.frame});
            divideLevels(point[view].copy_(toTensor(levels).unsqueeze(0).permute({0, 3, 1, 2})));
        }
        project(point);
    }
};

} // namespace
std::unique_ptr<Perturbation> makeCorruption(const Job &job, const std::vector<SelectedView> &views) {
    return std::make_unique<CorruptedViews>(job, views);
}

std::unique_ptr<Perturbation> makeOverlay(const Job &job, const std::vector<SelectedView> &views) {
    return std::make_unique<Overlay>(job, views);
}

} // namespace blindspot
