#include "attack/perturbations/ball.h"
#include "attack/perturbations/patch_layers.h"
#include "graph/tensor_array.h"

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

/// A given texture, which replaces what is behind it. Its baseline is a random one, under the same draw.
class LaidPatch : public Ball {
public:
    using Ball::Ball;

    void start(const Tensors &point, int /*restart*/) const override {
        lay(point, toTensor(job_.given.at(0).values).view(sizes()));
    }

    void becomeNoise(const Tensors &point, const PerturbationSize & /*size*/) const override {
        lay(point, randomTexture(sizes(), job_.spec.attack.seed, 0));
    }

private:
    Shape sizes() const { return {1, 3, job_.given.at(0).shape.at(1), job_.given.at(0).shape.at(2)}; }

    void lay(const Tensors &point, const at::Tensor &onHost) const {
        for (size_t view = 0; view < views_.size(); ++view)
            divideLevels(point[view].copy_(views_[view].bytes));
        const at::Tensor texture = onHost.to(point.front().device());
        PatchLayers(job_, views_, texture, PatchLayers::Unseen).lay(point, texture);
    }
};

} // namespace
std::unique_ptr<Perturbation> makeLaidPatch(const Job &job, const std::vector<SelectedView> &views) {
    return std::make_unique<LaidPatch>(job, views);
}

std::unique_ptr<Perturbation> makePatch(const Job &job, const std::vector<SelectedView> &views) {
    return std::make_unique<Patch>(job, views);
}

} // namespace blindspot
