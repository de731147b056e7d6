#include "attack/heads/head.h"
#include "core/errors.h"

namespace blindspot {
namespace {

/// For a model that returns its own loss.
class LossHead : public Head {
public:
    Score evaluate(const Outputs &outputs, Outputs *gradients, double /*progress*/) override {
        const at::Tensor &loss = outputs.at(Logits);
        if (gradients != nullptr)
            (*gradients)[Logits] = loss.new_ones(loss.sizes());
        Score score{.isRowFooled = {false}};
        score.setLosses({loss.item<double>()}, 1);
        return score;
    }

    at::Tensor recordedLoss(const Outputs &outputs) const override { return outputs.at(Logits).sum(); }
    Memory memory() const override { return {}; }
};

} // namespace

std::unique_ptr<Head> makeLossHead(const Head::Setup &setup) {
    if (setup.spec.aim || setup.spec.loss.namesClasses() || setup.spec.loss.kind != LossKind::CrossEntropy)
        throw BadInput("The model returns a loss of its own, which cannot be aimed or replaced.");
    return std::make_unique<LossHead>();
}

} // namespace blindspot
