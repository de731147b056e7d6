#include "attack/heads/aim.h"
#include "attack/heads/head.h"
#include "core/errors.h"

namespace blindspot {
namespace {

/// For features, whose one loss is their distance from the clean ones.
class FeatureHead : public Head {
public:
    explicit FeatureHead(const Setup &setup)
        : Head(setup), aim_(setup.spec.aim), fillerRows_(fillerRowsOf(setup.frame, setup.shapes.at(Logits))),
          terms_{.settings = setup.spec.loss} {
        if (terms_.settings.kind != LossKind::CrossEntropy && terms_.settings.kind != LossKind::Feature)
            throw BadInput("The model's card says that it returns features, so the loss can only be their distance.");
        terms_.settings.kind = LossKind::Feature;
        checkLoss(terms_.settings, 0);
    }

    Score evaluate(const Outputs &outputs, Outputs *gradients, double progress) override {
        const at::Tensor &features = outputs.at(Logits);
        if (!terms_.labels.defined()) {
            const at::Tensor cells = features.narrow(1, 0, 1);
            chooseCells(terms_, cells, fillerRows_, aim_ ? aimedCells(*aim_, cells) : at::Tensor(), "no cell");
            terms_.labels = features.clone();
        }
        Score score{.isRowFooled = std::vector(static_cast<size_t>(features.size(0)), false)};
        const Loss loss = lossOf(features, {}, terms_, progress, gradients != nullptr);
        score.setLosses(loss.rows(), terms_.counted);
        if (gradients != nullptr)
            (*gradients)[Logits] = loss.gradient.to(features.scalar_type());
        return score;
    }

    at::Tensor recordedLoss(const Outputs &outputs) const override {
        return blindspot::recordedLoss(outputs.at(Logits), terms_);
    }

    Memory memory() const override {
        return {outputBytes_ + cellBytes_, workingBytes(LossKind::Feature, outputBytes_, cellBytes_)};
    }

private:
    std::optional<Aim> aim_;
    int64_t fillerRows_;
    LossTerms terms_;
};

} // namespace

std::unique_ptr<Head> makeFeatureHead(const Head::Setup &setup) { return std::make_unique<FeatureHead>(setup); }

} // namespace blindspot
