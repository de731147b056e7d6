#include "attack/methods/attack.h"

#include <ATen/ops/zeros_like.h>

namespace blindspot {
namespace {

/// Madry et al., 2018. FGSM is one such step.
class Pgd : public Attack {
public:
    using Attack::Attack;

    void step(const Point &here) override { stepAlong(here, here.gradient); }
};

/// For an overlay or a corruption, which is only scored.
class NoSearch : public Attack {
public:
    using Attack::Attack;

    void step(const Point &here) override { perturbation_.draw(here.parameters, here.heatmap); }
};

} // namespace

std::unique_ptr<Attack> makeAttack(const Attack::Setup &setup) {
    switch (setup.settings.method) {
    case Method::Mifgsm:
        return makeMiFgsm(setup);
    case Method::Apgd:
        return makeApgd(setup);
    case Method::WorstCase:
    case Method::Adam:
        throw std::logic_error("The worst case and a patch's training have loops of their own.");
    case Method::Corruption:
    case Method::Overlay:
        return std::make_unique<NoSearch>(setup);
    case Method::Pgd:
    case Method::Fgsm:
        break;
    }
    return std::make_unique<Pgd>(setup);
}

Attack::Attack(const Setup &setup, const std::vector<std::string> &images)
    : perturbation_(setup.perturbation), samples_(setup.samples), settings_(setup.settings) {
    if (std::ssize(images) != infoOf(settings_.method).stateImages)
        throw std::logic_error("The attack remembers other images than its memory plan allows for.");
    for (const std::string &name : images)
        state.images[name];
}

void Attack::begin(const Tensors &parameters) {
    state.numbers.clear();
    for (auto &[name, image] : state.images) {
        image.clear();
        for (const at::Tensor &tensor : parameters)
            image.push_back(at::zeros_like(tensor));
    }
}

double &Attack::number(const std::string &name, size_t sample) {
    std::vector<double> &bySample = state.numbers[name];
    bySample.resize(samples_.count());
    return bySample[sample];
}

void Attack::stepAlong(const Point &here, const Tensors &direction, const std::function<double(size_t)> &sizeOf) const {
    std::vector<double> sizes(here.parameters.size());
    for (size_t place = 0; place < sizes.size(); ++place)
        sizes[place] = samples_.isFinished[samples_.of(place)] ? 0 : sizeOf(samples_.of(place));
    perturbation_.step(here.parameters, direction, sizes, here.heatmap);
}

void Attack::stepAlong(const Point &here, const Tensors &direction) const {
    stepAlong(here, direction, [this](size_t) { return settings_.stepSize; });
}

} // namespace blindspot
