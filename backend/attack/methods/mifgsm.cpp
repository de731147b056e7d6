#include "attack/methods/attack.h"

namespace blindspot {
namespace {

/// Dong et al., 2018.
class MiFgsm : public Attack {
public:
    explicit MiFgsm(const Setup &setup) : Attack(setup, {"momentum"}) {}

    void step(const Point &here) override {
        constexpr double LeastMean = 1e-30;
        const Tensors &gradient = here.gradient;
        const Tensors &momentum = state.images.at("momentum");
        Tensors means(samples_.count(), gradient.front().new_zeros({}, at::kDouble));
        for (size_t place = 0; place < gradient.size(); ++place) {
            at::Tensor &mean = means[samples_.of(place)];
            mean = mean.add(pendingNormOf(gradient[place], 1).div_(gradient[place].numel()));
        }
        for (size_t place = 0; place < gradient.size(); ++place) {
            const at::Tensor scale = means[samples_.of(place)].clamp_min(LeastMean).reciprocal_();
            momentum[place].mul_(settings_.momentum).addcmul_(gradient[place], scale.to(gradient[place].scalar_type()));
        }
        stepAlong(here, momentum);
    }
};

} // namespace

std::unique_ptr<Attack> makeMiFgsm(const Attack::Setup &setup) { return std::make_unique<MiFgsm>(setup); }

} // namespace blindspot
