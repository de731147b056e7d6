#include "attack/heads/aim.h"
#include "attack/heads/box_loss.h"
#include "attack/heads/box_truth.h"
#include "attack/heads/class_head.h"
#include "attack/heads/class_scores.h"
#include "attack/heads/detection_losses.h"
#include "core/box_matches.h"
#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros_like.h>
#include <torch/csrc/autograd/autograd.h>

namespace blindspot {
namespace {

/// Of the boxes that the prediction shows.
BoxMatches countShownBoxes(Score &score, const QueryBoxes &clean, int32_t noObject) {
    const Prediction &prediction = score.prediction;
    BoxMatches matches = matchBoxes(clean, {prediction.classes, prediction.boxes}, noObject);
    const std::span<const int32_t> queries = prediction.classes.elements().first(matches.isLost.size());
    auto &totals = score.tally.totals;
    totals[total::Boxes] = static_cast<double>(std::ssize(queries) - std::ranges::count(queries, noObject));
    totals[total::BoxesLost] = static_cast<double>(std::ranges::count(matches.isLost, true));
    totals[total::BoxesGained] = static_cast<double>(std::ranges::count(matches.isGained, true));
    return matches;
}

/// For a loss of classes over DETR's queries, whose last class is "no object".
class QueryClassHead : public ClassHead {
public:
    explicit QueryClassHead(const Setup &setup) : ClassHead(setup), decoder_(setup), trueBoxes_(setup, decoder_) {}

    Score evaluate(const Outputs &outputs, Outputs *gradients, double progress) override {
        const bool isClean = !cleanClasses_.defined();
        Score score = ClassHead::evaluate(outputs, gradients, progress);
        if (isClean) {
            decoder_.learnFrom(outputs);
            score.prediction.trueBoxes = trueBoxes_.rows();
        }
        std::vector<std::vector<Box2d>> scored;
        for (size_t index = 0; index < decoder_.viewCount() && trueBoxes_.isKnown(); ++index)
            scored.push_back(decoder_.scored(decoder_.candidates(decoder_.view(outputs, index)), index));
        trueBoxes_.addMatches(score.tally, scored);
        return score;
    }

    Memory memory() const override {
        const Memory own = ClassHead::memory();
        return {own.heldBytes, std::max(own.workingBytes, trueBoxes_.isKnown() ? decoder_.workingBytes() : 0)};
    }

protected:
    void chooseLossCells(const Outputs &outputs) override {
        const at::Tensor &boxes = outputs.at(BoxCodes);
        clean_ = {toArray<int32_t>(truth_.withoutFillers(cleanClasses_).squeeze(1)), boxesIn(outputs)};
        at::Tensor isAimed;
        if (aim_)
            isAimed = aimedCells(*aim_, cleanClasses_, boxes.narrow(1, 1, 1), boxes.narrow(1, 0, 1))
                          .logical_and(cleanClasses_.ne(decoder_.classCount()));
        chooseCells(terms_, cleanClasses_, truth_.fillerRows, isAimed, "the centre of no box");
    }

    void describe(Score &score, const Outputs &outputs, const at::Tensor &classes,
                  const at::Tensor &logProbabilities) const override {
        Prediction &prediction = score.prediction;
        prediction.classes = toArray<int32_t>(classes.squeeze(1));
        prediction.boxes = boxesIn(outputs);
        prediction.confidence = toArray<float>(logProbabilities.gather(1, classes).exp().squeeze(1));
        countShownBoxes(score, clean_, decoder_.classCount());
    }

private:
    static Array<float> boxesIn(const Outputs &outputs) {
        return toArray<float>(outputs.at(BoxCodes).transpose(1, 2).clone());
    }

    BoxDecoder decoder_;
    BoxTruth trueBoxes_;
    QueryBoxes clean_;
};

/// For the losses of boxes. A frame with nothing to attack is scored all the same, since its false boxes count.
class BoxHead : public Head {
public:
    explicit BoxHead(const Setup &setup)
        : Head(setup), spec_(setup.spec), report_(setup.report), decoder_(setup), truth_(setup, decoder_),
          kind_(detectionLossOf(spec_.loss, decoder_.classCount())),
          isAgainstTruth_(truth_.isKnown() && spec_.loss.against != Reference::Clean) {
        if (kind_ == LossKind::BoxPlace && std::ranges::any_of(spec_.loss.boxParts, [](int part) { return part > 1; }))
            throw BadInput("A 2D box has no angle or velocity; give --box-parts centre, size or both.");
        if (spec_.loss.against == Reference::Truth && !truth_.isKnown())
            throw BadInput("The loss is against the true boxes, but the frame has none; give a scene with COCO "
                           "annotations.");
    }

    Score evaluate(const Outputs &outputs, Outputs *gradients, double /*progress*/) override {
        const bool isClean = !loss_;
        if (isClean)
            loss_ = takeClean(outputs);
        if (gradients != nullptr) {
            for (const char *key : {Logits, BoxCodes})
                (*gradients)[key] = at::zeros_like(outputs.at(key), at::MemoryFormat::Contiguous);
        }
        const auto rows = static_cast<size_t>(outputs.at(Logits).size(0));
        Score score{.isRowFooled = std::vector(rows, true), .rowRightCells = std::vector<double>(rows)};
        std::vector<double> losses(rows);
        std::vector<std::vector<Box2d>> scored;
        std::vector<std::vector<Box2d>> shown;
        Tensors best;
        for (size_t index = 0; index < decoder_.viewCount(); ++index) {
            const BoxDecoder::View view = decoder_.view(outputs, index);
            const std::vector<Box2d> candidates = decoder_.candidates(view);
            scored.push_back(truth_.isKnown() ? decoder_.scored(candidates, index) : std::vector<Box2d>());
            shown.push_back(decoder_.shown(view, candidates));
            best.push_back(toTensor(view.best));
            losses[index] = lossOf(loss_->pick(view), outputs, gradients);
            judge(score, index, shown.back(), scored.back());
        }
        score.setLosses(std::move(losses), loss_->count());
        draw(score.prediction, shown, outputs.at(Logits));
        count(score, at::stack(best).to(at::kLong).unsqueeze(1));
        truth_.addMatches(score.tally, scored);
        score.tally.totals[total::FramesAgainstLabels] = isAgainstTruth_ ? 1 : 0;
        if (isClean)
            score.prediction.trueBoxes = truth_.rows();
        return score;
    }

    at::Tensor recordedLoss(const Outputs &outputs) const override {
        Tensors rows;
        for (size_t index = 0; index < decoder_.viewCount(); ++index) {
            const BoxLoss::Picks picks = loss_->pick(decoder_.view(outputs, index));
            const auto [scores, boxes] = picks.columnsOf(outputs);
            rows.push_back(loss_->of(picks, scores, boxes));
        }
        return at::stack(rows).sum().to(outputs.at(Logits).device());
    }

    /// The gradients are held apart before they are packed.
    Memory memory() const override { return {cellBytes_, outputBytes_ + 3 * cellBytes_ + decoder_.workingBytes()}; }

private:
    std::unique_ptr<BoxLoss> takeClean(const Outputs &outputs) {
        decoder_.learnFrom(outputs);
        if (decoder_.readsProbabilities())
            report_(Note{"probabilities", "The detector's scores are read as probabilities. One that has rounded to 0 "
                                          "or 1 has no gradient, so a model that returns logits is attacked better."});
        std::vector<ImageBox> objects = isAgainstTruth_ ? truth_.boxes() : std::vector<ImageBox>();
        for (size_t index = 0; index < decoder_.viewCount() && !isAgainstTruth_; ++index) {
            const BoxDecoder::View view = decoder_.view(outputs, index);
            for (const Box2d &box : decoder_.shown(view, decoder_.candidates(view)))
                objects.push_back({static_cast<int>(index), box.label, box.area});
        }
        auto loss = std::make_unique<BoxLoss>(spec_, decoder_, std::move(objects));
        if (loss->isIdle() && spec_.aim && !truth_.isKnown())
            throw BadInput("The loss is aimed at an area that holds the centre of no box of the clean prediction; aim "
                           "it elsewhere.");
        if (loss->isIdle())
            report_(Warning{"nothing-to-attack", std::string("A frame has no ") + (isAgainstTruth_ ? "true" : "clean") +
                                                     " box that the loss could be taken over."});
        return loss;
    }

    /// Autograd follows only the anchors that are picked, which are few among a dense head's.
    double lossOf(const BoxLoss::Picks &picks, const Outputs &outputs, Outputs *gradients) const {
        const auto [scores, boxes] = picks.columnsOf(outputs);
        const Tensors leaves{scores.detach().requires_grad_(), boxes.detach().requires_grad_()};
        const at::AutoGradMode recording(gradients != nullptr);
        const at::Tensor loss = loss_->of(picks, leaves[0], leaves[1]);
        if (gradients != nullptr) {
            const Tensors found = torch::autograd::grad({loss}, leaves, {}, {}, false, /*allow_unused=*/true);
            for (size_t place = 0; const char *key : {Logits, BoxCodes}) {
                const at::Tensor row = gradients->at(key)[static_cast<int64_t>(picks.view)];
                if (const at::Tensor &own = found.at(place++); own.defined())
                    row.index_copy_(1, picks.anchorsOn(row.device()), own.to(row.scalar_type()).to(row.device()));
            }
        }
        return loss.item<double>();
    }

    /// Where the loss is about AP, a view's result is the point at which its own is lowest, and weak boxes count too.
    void judge(Score &score, size_t view, const std::vector<Box2d> &shown, const std::vector<Box2d> &scored) const {
        const LossSettings &loss = spec_.loss;
        const bool isOfAp = isAgainstTruth_ && loss.classes.empty() && !loss.target && !spec_.aim &&
                            kind_ != LossKind::Vanish && kind_ != LossKind::Invent;
        const auto [standing, isFooled] = loss_->progressIn(shown, view);
        score.rowRightCells[view] = isOfAp ? truth_.apOf(scored, view) : static_cast<double>(standing);
        score.isRowFooled[view] = isFooled && (kind_ != LossKind::Detection || score.rowRightCells[view] == 0);
    }

    /// A query keeps its place. A dense head's boxes come first, and the places that are left have no object.
    void draw(Prediction &prediction, const std::vector<std::vector<Box2d>> &shown, const at::Tensor &logits) const {
        const int64_t rows = logits.size(0);
        const int64_t places = decoder_.isDense() ? static_cast<int64_t>(decoder_.mostBoxes()) : logits.size(2);
        std::vector<int32_t> classes(static_cast<size_t>(rows * places), decoder_.classCount());
        std::vector<float> confidence(classes.size());
        std::vector<float> boxes(4 * classes.size());
        for (size_t view = 0; view < shown.size(); ++view) {
            for (int64_t next = 0; const Box2d &box : shown[view]) {
                const int64_t place = static_cast<int64_t>(view) * places + (decoder_.isDense() ? next++ : box.anchor);
                classes[static_cast<size_t>(place)] = box.label;
                confidence[static_cast<size_t>(place)] = static_cast<float>(box.score);
                std::ranges::copy(decoder_.sharesOf(box.area, view), boxes.begin() + 4 * place);
            }
        }
        prediction.classes = {{rows, places}, std::move(classes)};
        prediction.confidence = {{rows, places}, std::move(confidence)};
        prediction.boxes = {{rows, places, 4}, std::move(boxes)};
    }

    /// The share that changed is of all anchors, but the counts by class are of the boxes that are shown.
    void count(Score &score, const at::Tensor &best) {
        Prediction &prediction = score.prediction;
        const int classes = decoder_.classCount() + 1;
        const at::Tensor own = toTensor(prediction.classes).narrow(0, 0, best.size(0));
        if (!cleanBest_.defined()) {
            cleanBest_ = best;
            clean_ = {toArray<int32_t>(own), prediction.boxes};
        }
        countClasses(score, best, cleanBest_, {}, classes);
        const BoxMatches matches = countShownBoxes(score, clean_, decoder_.classCount());
        if (!decoder_.isDense())
            return;
        std::vector<int32_t> kept(static_cast<size_t>(classes));
        for (size_t place = 0; place < matches.isLost.size(); ++place)
            kept[static_cast<size_t>(clean_.classes.data()[place])] += matches.isLost[place] ? 0 : 1;
        prediction.classCells = toArray<int32_t>(own.flatten().bincount({}, classes));
        kept.back() = std::min(kept.back(), prediction.classCells.elements().back());
        prediction.classKept = {{classes}, std::move(kept)};
    }

    JobSpec spec_;
    EventSink report_;
    BoxDecoder decoder_;
    BoxTruth truth_;
    LossKind kind_;
    bool isAgainstTruth_;
    std::unique_ptr<BoxLoss> loss_;
    QueryBoxes clean_;
    at::Tensor cleanBest_; ///< Each anchor's class.
};

} // namespace

std::unique_ptr<Head> makeBoxHead(const Head::Setup &setup) {
    if (setup.spec.loss.isOfBoxes() || BoxDecoder(setup).isDense())
        return std::make_unique<BoxHead>(setup);
    return std::make_unique<QueryClassHead>(setup);
}

} // namespace blindspot
