#include "attack/perturbations/ball.h"

namespace blindspot {
namespace {

/// The selected pixels may take any colour: a ball whose eps is 1, and whose random points ignore the clean image.
class Patch : public Ball {
public:
    using Ball::Ball;

    void becomeNoise(const Tensors &point, const PerturbationSize & /*size*/) const override {
        scatter(point, NoiseStream);
    }

protected:
    void scatter(const Tensors &point, uint64_t stream) const override {
        fillRandomly(point, stream, [](const auto &drawn, const auto &generator) { drawn.uniform_(0, 1, generator); });
        project(point);
    }
};

} // namespace

std::unique_ptr<Perturbation> makePatch(const Job &job, const std::vector<SelectedView> &views) {
    return std::make_unique<Patch>(job, views);
}

} // namespace blindspot
