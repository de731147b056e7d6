#include "attack/heads/box3d_loss.h"
#include "attack/heads/detection_losses.h"
#include "core/errors.h"
#include "core/text.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

namespace blindspot {
namespace {

std::vector<Box3d> plainBoxes(const std::vector<DecodedBox> &decoded) {
    std::vector<Box3d> boxes;
    std::ranges::transform(decoded, std::back_inserter(boxes), &DecodedBox::box);
    return boxes;
}

/// For 3D boxes. A frame with nothing to attack is scored all the same, since its false boxes count towards mAP.
class Box3dHead : public Head {
public:
    explicit Box3dHead(const Setup &setup)
        : Head(setup), spec_(setup.spec), report_(setup.report), decoder_(setup),
          truth_(setup.frame, spec_.card.output), kind_(detectionLossOf(spec_.loss, decoder_.classCount())),
          isAgainstTruth_(truth_.isKnown() && spec_.loss.against != Reference::Clean) {
        if (spec_.loss.against == Reference::Truth && !truth_.isKnown())
            throw BadInput("The loss is against the true boxes, but the frame has none of the model's classes; give a "
                           "nuScenes data root with annotations, and name the \"classes\" as nuScenes does.");
        if (!truth_.unscoredClasses().empty())
            report_(Warning{"classes-unscored", "nuScenes has no class called " +
                                                    joined(truth_.unscoredClasses(), " or ") +
                                                    ", so those boxes are not scored; its classes are " +
                                                    joined({DetectionClasses.begin(), DetectionClasses.end()}) + "."});
        if (isAgainstTruth_)
            requireObjects(spec_.loss.objects, truth_.boxes());
    }

    Score evaluate(const Outputs &outputs, Outputs *gradients, double /*progress*/) override {
        const auto leafOf = [&](const char *key) {
            return outputs.at(key).detach().to(at::kCPU, /*non_blocking=*/false, /*copy=*/true);
        };
        const at::Tensor logits = leafOf(Logits);
        const at::Tensor codes = leafOf(BoxCodes);
        const std::vector<DecodedBox> decoded = decoder_.decode(decoder_.valuesOf(logits, codes));
        Score score;
        if (!loss_) {
            loss_ = takeClean(decoded, logits);
            score.prediction.trueBoxes = toRows(truth_.boxes());
        }
        describe(score, plainBoxes(decoded));

        const at::AutoGradMode recording(gradients != nullptr);
        const Box3dLoss::Value value =
            loss_->of(decoder_.valuesOf(logits.requires_grad_(), codes.requires_grad_()), decoded);
        score.setLosses({value.loss.item<double>()}, 1);
        score.isRowFooled = {value.isFooled};
        if (gradients != nullptr) {
            const Tensors found =
                torch::autograd::grad({value.loss}, {logits, codes}, {}, {}, false, /*allow_unused=*/true);
            for (size_t index = 0; const char *key : {Logits, BoxCodes}) {
                const at::Tensor &own = found.at(index++);
                (*gradients)[key] = own.defined() ? own.to(outputs.at(key).device()) : at::zeros_like(outputs.at(key));
            }
        }
        return score;
    }

    at::Tensor recordedLoss(const Outputs &outputs) const override {
        const Box3dDecoder::Values values = decoder_.valuesOf(outputs.at(Logits), outputs.at(BoxCodes));
        const std::vector<DecodedBox> decoded = decoder_.decode({values.logits.detach(), values.codes.detach()});
        return loss_->of(values, decoded).loss.to(outputs.at(Logits).device());
    }

    /// A copy of the outputs, that as doubles, and the gradients of both.
    Memory memory() const override { return {.workingBytes = 8 * outputBytes_}; }

private:
    std::unique_ptr<Box3dLoss> takeClean(const std::vector<DecodedBox> &decoded, const at::Tensor &logits) {
        const OutputCard &card = spec_.card.output;
        clean_ = plainBoxes(decoded);
        std::erase_if(clean_, [&](const Box3d &box) { return box.score < card.shownScore(); });
        if (spec_.object && spec_.object->key.isBox3d()) {
            if (const std::optional<size_t> place = findBox3d(spec_.object->key, clean_))
                spec_.loss.objects = {clean_[*place].number};
        }
        if (!isAgainstTruth_)
            requireObjects(spec_.loss.objects, clean_);
        if (card.scores.empty() && logits.ge(0).logical_and(logits.le(1)).all().item<bool>())
            report_(Warning{"scores-look-like-probabilities",
                            R"(All class scores of the 3D boxes lie between 0 and 1, and are read as logits. If they )"
                            R"(are probabilities, give the card "scores": "sigmoid".)"});
        auto loss =
            std::make_unique<Box3dLoss>(spec_, decoder_, truth_, isAgainstTruth_ ? truth_.boxes() : clean_, decoded);
        if (loss->isIdle())
            report_(
                Warning{"nothing-to-attack", std::string("A frame has no ") + (isAgainstTruth_ ? "true" : "clean") +
                                                 " box that the loss could be taken over, so it gets noise at most."});
        return loss;
    }

    void describe(Score &score, const std::vector<Box3d> &boxes) const {
        // An empty array would say that there is no picture, and not that the picture has no boxes.
        score.prediction.boxes3d = boxes.empty() ? Array<float>({1}, std::vector<float>{0}) : toRows(boxes);
        score.prediction.toWorld = truth_.toWorld();
        const std::vector<BoxFate> fates = fatesOf(clean_, boxes, spec_.card.output.shownScore());
        const auto count = [&](Fate fate) {
            return static_cast<double>(std::ranges::count(fates, fate, &BoxFate::fate));
        };
        auto &totals = score.tally.totals;
        totals[total::Boxes] = static_cast<double>(fates.size()) - count(Fate::Lost);
        totals[total::BoxesLost] = count(Fate::Lost);
        totals[total::BoxesMoved] = count(Fate::Moved);
        totals[total::BoxesGained] = count(Fate::Invented);
        totals[total::FramesAgainstLabels] = isAgainstTruth_ ? 1 : 0;
        if (!truth_.isKnown())
            return;
        totals[total::LabelledFrames] = 1;
        score.tally.matches = {truth_.match(boxes, spec_.frame)};
        // Where the loss is about the benchmark's figure, the result is the point at which that is lowest.
        const LossSettings &loss = spec_.loss;
        const bool isLimited =
            !loss.classes.empty() || !loss.objects.empty() || !loss.boxParts.empty() || loss.target || spec_.aim;
        if (isAgainstTruth_ && !isLimited && kind_ != LossKind::Vanish && kind_ != LossKind::Invent)
            score.rowRightCells = {predictionOf(score.tally)[kind_ == LossKind::BoxPlace ? figure::Nds : figure::Map]};
    }

    JobSpec spec_;
    EventSink report_;
    Box3dDecoder decoder_;
    Box3dTruth truth_;
    LossKind kind_;
    bool isAgainstTruth_;
    std::vector<Box3d> clean_; ///< Those that are shown.
    std::unique_ptr<Box3dLoss> loss_;
};

} // namespace

std::unique_ptr<Head> makeBox3dHead(const Head::Setup &setup) { return std::make_unique<Box3dHead>(setup); }

} // namespace blindspot
