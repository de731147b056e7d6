#include "attack/heads/aim.h"
#include "attack/heads/class_scores.h"
#include "attack/heads/mask_truth.h"
#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/ops/full_like.h>
#include <ATen/ops/log_sigmoid.h>
#include <ATen/ops/stack.h>

#include <cfloat>

namespace blindspot {
namespace {

/// For logits with a sigmoid each: one mask, or classes that may overlap. Every logit chooses between "off" and "on",
/// so the losses over classes serve, and cross-entropy is the binary one. Their tensors are [rows, 2, classes, ...].
class MaskHead : public Head {
public:
    explicit MaskHead(const Setup &setup)
        : Head(setup), asked_(setup.spec.loss), aim_(setup.spec.aim), object_(setup.spec.object), truth_(setup),
          fillerRows_(fillerRowsOf(setup.frame, setup.shapes.at(Logits))), classCount_(setup.shapes.at(Logits).at(1)),
          terms_{.settings = asked_,
                 .keepsDirection = setup.spec.is<task::Attack, task::Universal, task::Check>(),
                 .ranksByCells = setup.spec.attack.isWorstCase()},
          report_(setup.report), mayBeProbabilities_(setup.spec.card.output.scores.empty()) {
        const double threshold = setup.spec.card.output.threshold.value_or(0.5);
        cut_ = std::log(threshold / (1 - threshold));
        if (asked_.kind == LossKind::Dlr || asked_.kind == LossKind::Feature || asked_.kind == LossKind::Spherical)
            throw BadInput("Masks take neither DLR, the spherical loss nor the distance of features; take bce or the "
                           "margin loss.");
        checkLoss({.target = asked_.target, .vanishing = asked_.vanishing}, classCount_);
        if (asked_.against == Reference::Truth && truth_.empty())
            throw BadInput("The loss is against the true labels, but the frame has none that fit the model's output.");
        if (asked_.target)
            terms_.settings.target = 1;
    }

    Score evaluate(const Outputs &outputs, Outputs *gradients, double progress) override {
        const at::Tensor &scores = outputs.at(Logits);
        const bool isClean = !clean_.defined();
        if (isClean && mayBeProbabilities_)
            judgeScores(scores);
        const at::Tensor logits = logitsOf(scores);
        const at::Tensor isOn = logits.gt(cut_);
        const at::Tensor pair = offAndOn(logits);
        if (isClean)
            takeAsClean(isOn, pair);

        Score score;
        countChanges(score, isOn);
        if (!truth_.empty())
            truth_.count(score.tally, logits, cut_);
        score.tally.totals[total::FramesAgainstLabels] = isAgainstLabels_ ? 1 : 0;
        draw(score.prediction, logits, isOn, isClean);
        judgeRows(score, isOn);
        const Loss loss = lossOf(pair, pair.log_softmax(1), terms_, progress, gradients != nullptr);
        score.setLosses(loss.rows(), terms_.counted);
        if (gradients != nullptr) {
            const at::Tensor gradient = loss.gradient.select(1, 1).contiguous();
            if (areProbabilities_) // One that has rounded to 0 or 1 passes nothing back.
                gradient.div_(scores.mul(scores.neg().add_(1))).nan_to_num_(0, 0, 0);
            (*gradients)[Logits] = gradient.to(scores.scalar_type());
        }
        return score;
    }

    at::Tensor recordedLoss(const Outputs &outputs) const override {
        return blindspot::recordedLoss(offAndOn(logitsOf(outputs.at(Logits))), terms_);
    }

    Memory memory() const override {
        const int64_t logitBytes = cellBytes_ * classCount_; // An int64 for each.
        const Memory labels = truth_.memory();
        return {3 * logitBytes / 2 + labels.heldBytes,
                3 * outputBytes_ + workingBytes(asked_.kind, 2 * outputBytes_, logitBytes) + labels.workingBytes};
    }

    bool isSumOverRows() const override { return asked_.kind != LossKind::Lovasz && asked_.kind != LossKind::Hardest; }

private:
    /// Logits do not fill the span from 0 to 1, or come down to 0, without ever leaving it.
    void judgeScores(const at::Tensor &scores) {
        constexpr int64_t EnoughCells = 64;
        const auto least = scores.min().item<double>();
        if (least < 0 || scores.numel() < EnoughCells)
            return;
        const auto most = scores.max().item<double>();
        areProbabilities_ = most <= 1 && (least < 0.01 || most - least > 0.5);
        if (areProbabilities_)
            report_(
                Note{"probabilities", "The model's scores lie between 0 and 1, so they are read as probabilities."});
        else
            report_(Warning{
                "mask-full",
                R"(None of the model's logits is below 0, so its mask covers everything. If they are probabilities, )"
                R"(give it the card {"output": {"activation": "sigmoid", "scores": "sigmoid"}}, and for depth, {"output": {"kind": "depth"}}.)"});
    }

    at::Tensor logitsOf(const at::Tensor &scores) const {
        const at::Tensor wide = scores.to(at::promoteTypes(scores.scalar_type(), at::kFloat));
        return areProbabilities_ ? wide.add(FLT_MIN).log().sub(wide.neg().add(1).add(FLT_EPSILON / 4).log()) : wide;
    }

    /// Cross-entropy is that of the model's own probabilities. The losses that ask who leads go by the threshold.
    at::Tensor offAndOn(const at::Tensor &logits) const {
        const bool asksWhoLeads =
            asked_.kind == LossKind::Margin || asked_.kind == LossKind::SegPgd || asked_.kind == LossKind::MaskedCe;
        return at::stack({at::full_like(logits, asksWhoLeads ? cut_ : 0), logits}, 1);
    }

    void takeAsClean(const at::Tensor &isOn, const at::Tensor &pair) {
        clean_ = isOn;
        const at::Tensor all = isOn.unsqueeze(1);
        at::Tensor isAimed = aim_ ? aimedCells(*aim_, isOn).unsqueeze(1) : at::Tensor();
        if (object_)
            isAimed = objectCells(object_->key, isOn).unsqueeze(1);
        chooseCells(terms_, all, fillerRows_, isAimed, "no cell");
        const std::optional<int> named = asked_.target ? asked_.target : asked_.vanishing;
        if (named) {
            const at::Tensor isOther = all.new_ones(all.sizes());
            isOther.select(2, *named).fill_(false);
            terms_.ignore(isOther);
        }
        isOutsideGoal_ = terms_.isIgnored;

        terms_.labels = all.to(at::kLong);
        if (!truth_.empty() && (asked_.against == Reference::Truth || (asked_.against == Reference::Auto && !named))) {
            const at::Tensor truth = truth_.cells().to(isOn.device()).unsqueeze(1);
            isAgainstLabels_ =
                asked_.against == Reference::Truth || terms_.masked(truth.ne(IgnoredLabel)).any().item<bool>();
            if (isAgainstLabels_) {
                terms_.ignore(truth.eq(IgnoredLabel));
                terms_.labels = truth.eq(1).to(at::kLong);
            }
        }
        if (asked_.vanishing)
            terms_.ignore(terms_.labels.eq(0));
        if (named)
            terms_.labels.fill_(1);
        if (terms_.counted == 0)
            throw BadInput(asked_.vanishing
                               ? "Class " + std::to_string(*asked_.vanishing) +
                                     " is nowhere in the part of the output that counts, so it cannot vanish."
                               : "No cell of the part of the output that counts has a label.");
        prepareLoss(terms_, pair);

        const Array<double> areas = toArray<double>(countByMask(isOn));
        largestFirst_.resize(areas.elements().size());
        std::iota(largestFirst_.begin(), largestFirst_.end(), 0);
        std::ranges::sort(largestFirst_, {}, [&](int64_t mask) { return std::pair(-areas.data()[mask], mask); });
    }

    at::Tensor withoutFillers(const at::Tensor &rows) const { return rows.narrow(0, 0, rows.size(0) - fillerRows_); }
    at::Tensor countByMask(const at::Tensor &isOn) const {
        return withoutFillers(isOn).transpose(0, 1).flatten(1).sum(1);
    }

    void countChanges(Score &score, const at::Tensor &isOn) const {
        const at::Tensor hasChanged = withoutFillers(isOn.ne(clean_)).any(1);
        const Array<int32_t> counts =
            toArray<int32_t>(at::stack({countByMask(isOn), countByMask(isOn.logical_and(clean_)),
                                        countByMask(isOn.logical_or(clean_)), hasChanged.sum().expand({classCount_})}));
        const auto sumOf = [&](size_t row) {
            return std::reduce(counts.slice(row).data(), counts.slice(row).data() + classCount_, 0.0);
        };
        score.prediction.classCells = counts.slice(0);
        score.prediction.classKept = counts.slice(1);
        auto &totals = score.tally.totals;
        totals[total::OnInBoth] = sumOf(1);
        totals[total::OnInEither] = sumOf(2);
        totals[total::ChangedCells] = counts.slice(3).data()[0];
        totals[total::Cells] = static_cast<double>(hasChanged.numel());
    }

    /// Where masks overlap, the smallest lies on top.
    Array<int32_t> mapOf(const at::Tensor &isOn, Prediction &prediction) const {
        at::Tensor map;
        for (const int64_t mask : largestFirst_) {
            const at::Tensor own = thinned(isOn.select(1, mask), prediction);
            if (!map.defined())
                map = own.new_full(own.sizes(), NoClass, at::kInt);
            map.masked_fill_(own, mask);
        }
        return toArray<int32_t>(map);
    }

    void draw(Prediction &prediction, const at::Tensor &logits, const at::Tensor &isOn, bool isClean) const {
        if (logits.dim() == 2) {
            const at::Tensor likeliest = logits.argmax(1, /*keepdim=*/true);
            setClassMap(prediction, likeliest.squeeze(1));
            setLikeliestClasses(prediction, likeliest, at::log_sigmoid(logits));
            return;
        }
        prediction.classes = mapOf(isOn, prediction);
        if (isClean && !truth_.empty())
            prediction.trueClasses = mapOf(truth_.cells().eq(1), prediction);
    }

    void judgeRows(Score &score, const at::Tensor &isOn) const {
        const at::Tensor all = isOn.unsqueeze(1);
        const at::Tensor holdsOut = asked_.target ? all.logical_not() : all.eq(terms_.labels);
        // A mask that has only moved has not vanished.
        if (const at::Tensor &isIgnored = asked_.vanishing ? isOutsideGoal_ : terms_.isIgnored; isIgnored.defined())
            holdsOut.masked_fill_(isIgnored, false);
        const Array<double> holding = toArray<double>(holdsOut.flatten(1).sum(1));
        for (const double cells : holding.elements())
            score.isRowFooled.push_back(cells == 0);
        // Most cells are off, so their accuracy says little. A frame's worst point is that of its lowest IoU.
        if ((isAgainstLabels_ || terms_.ranksByCells) && !asked_.target && !asked_.vanishing) {
            const auto count = [&](const at::Tensor &cells) {
                return terms_.masked(cells).flatten(1).sum(1).to(at::kDouble);
            };
            const Array<double> ious = toArray<double>(
                count(all.logical_and(terms_.labels)).div(count(all.logical_or(terms_.labels)).clamp_min(1)));
            score.rowRightCells.assign(ious.elements().begin(), ious.elements().end());
        }
    }

    LossSettings asked_;
    std::optional<Aim> aim_;
    std::optional<ChosenObject> object_;
    MaskTruth truth_;
    int64_t fillerRows_;
    int64_t classCount_;
    LossTerms terms_;
    EventSink report_;
    bool mayBeProbabilities_; ///< The card does not say what the scores are.
    bool areProbabilities_ = false;
    bool isAgainstLabels_ = false;
    double cut_ = 0; ///< The threshold as a logit.
    at::Tensor clean_;
    at::Tensor isOutsideGoal_; ///< Outside the aim or the named class, or in a filler's row. May be undefined.
    std::vector<int64_t> largestFirst_;
};

} // namespace

std::unique_ptr<Head> makeMaskHead(const Head::Setup &setup) { return std::make_unique<MaskHead>(setup); }

} // namespace blindspot
