#include "attack/heads/class_head.h"

#include "attack/heads/aim.h"
#include "attack/heads/class_scores.h"
#include "core/errors.h"
#include "graph/tensor_array.h"

#include <cfloat>

namespace blindspot {
namespace {

/// Whether each cell's values are a distribution over the classes.
bool addUpToOne(const at::Tensor &scores, double rounding) {
    return scores.min().item<double>() >= 0 && scores.sum(1).sub_(1).abs_().max().item<double>() < rounding;
}

at::Tensor logOf(const at::Tensor &probabilities) {
    return probabilities.to(at::promoteTypes(probabilities.scalar_type(), at::kFloat)).clamp_min(FLT_MIN).log_();
}

} // namespace

ClassHead::ClassHead(const Setup &setup)
    : Head(setup), classCount_(setup.shapes.at(Logits).at(1)), aim_(setup.spec.aim), object_(setup.spec.object),
      truth_(truthFor(setup)), terms_{.settings = setup.spec.loss,
                                      .keepsDirection = setup.spec.is<task::Attack, task::Universal, task::Check>(),
                                      .ranksByCells = setup.spec.attack.isWorstCase()},
      report_(setup.report),
      mayBeProbabilities_(setup.spec.card.output.scores.empty() && setup.spec.loss.kind != LossKind::Feature),
      rounding_(setup.spec.precision == Precision::Float32 ? 1e-4 : 1e-2),
      hasNamedReference_(setup.spec.loss.against != Reference::Auto) {
    checkLoss(settings(), classCount_);
    // A class that is named says what is wanted of every cell, labelled or not. Only DLR needs one to lead away from.
    const LossSettings &loss = settings();
    const bool takesLabels =
        loss.kind != LossKind::Feature && !loss.vanishing && (!loss.target || loss.kind == LossKind::Dlr);
    if (!hasNamedReference_)
        terms_.settings.against = takesLabels && truth_.labels.defined() ? Reference::Truth : Reference::Clean;
}

Head::Memory ClassHead::memory() const {
    const LossSettings &loss = settings();
    const Memory labels = truth_.views.memory();
    return {(loss.against == Reference::Clean ? 1 : 2) * cellBytes_ +
                (loss.kind == LossKind::Feature ? outputBytes_ : 0) + labels.heldBytes,
            workingBytes(loss.kind, outputBytes_, cellBytes_) + labels.workingBytes};
}

bool ClassHead::isSumOverRows() const {
    return settings().kind != LossKind::Lovasz && settings().kind != LossKind::Hardest;
}

/// Undefined if no label lies within the aim, and the user did not ask for the labels.
at::Tensor ClassHead::trueLabels() {
    if (!truth_.labels.defined())
        throw BadInput("The loss is against the true labels, but the frame has none that fit the model's output.");
    const at::Tensor labels = truth_.views.empty() ? labelsByCell(truth_, cleanClasses_.sizes(), classCount_)
                                                   : truth_.views.byCell().to(cleanClasses_.device());
    if (!hasNamedReference_ && !terms_.masked(labels.ge(0)).any().item<bool>())
        return {};
    terms_.ignore(labels.lt(0));
    return labels.clamp_min_(0);
}

void ClassHead::chooseLabels(const at::Tensor &logits) {
    const LossSettings &loss = settings();
    if (loss.against == Reference::Truth)
        terms_.labels = trueLabels();
    if (!terms_.labels.defined()) {
        terms_.settings.against = Reference::Clean;
        terms_.labels = cleanClasses_;
    }
    if (loss.vanishing)
        terms_.ignore(terms_.labels.ne(*loss.vanishing));
    if (loss.target && loss.kind == LossKind::Dlr)
        terms_.sources = terms_.labels;
    if (loss.targetRank > 0) {
        terms_.sources = terms_.labels;
        const at::Tensor others = logits.scatter(1, terms_.sources, -INFINITY);
        terms_.labels = std::get<1>(others.topk(loss.targetRank, 1)).narrow(1, loss.targetRank - 1, 1);
    }
    if (const std::optional<int> named = loss.target ? loss.target : loss.vanishing)
        terms_.labels = terms_.labels.new_full({}, *named).expand_as(cleanClasses_);
    if (terms_.counted == 0)
        throw BadInput(loss.vanishing ? "Class " + std::to_string(*loss.vanishing) +
                                            " is nowhere in the part of the output that counts, so it cannot vanish."
                                      : "No cell of the part of the output that counts has a label.");
}

void ClassHead::chooseLossCells(const Outputs & /*outputs*/) {
    const at::Tensor &places = truth_.pointPlaces;
    at::Tensor isAimed;
    if (aim_)
        isAimed = places.defined() ? aimedCells(*aim_, cleanClasses_, places.select(1, 0), places.select(1, 1))
                                   : aimedCells(*aim_, cleanClasses_);
    if (object_)
        isAimed = objectCells(object_->key, cleanClasses_, places).logical_and(cleanClasses_.eq(object_->key.label));
    chooseCells(terms_, cleanClasses_, truth_.fillerRows, isAimed, "no cell");
}

void ClassHead::takeAsClean(const Outputs &outputs, const at::Tensor &logits, const at::Tensor &classes) {
    cleanClasses_ = classes;
    if (truth_.labels.defined()) {
        truth_.labels = truth_.labels.to(logits.device());
        truth_.cells = truth_.cells.to(logits.device());
    }
    chooseScoredClasses(truth_, truth_.predictedFrom(logits, classes), classCount_);
    chooseLossCells(outputs);
    isOutsideAim_ = terms_.isIgnored;
    if (settings().kind == LossKind::Feature)
        terms_.labels = logits.clone();
    else
        chooseLabels(logits);
    prepareLoss(terms_, logits);
    if (areProbabilities_)
        report_(Note{"probabilities", "The model's scores add up to 1, so they are read as probabilities."});
    if (terms_.temperature != 1)
        report_(Note{"large-logits", "The logits are so large that the loss is flat in most cells, so the attack "
                                     "follows that of logits scaled down. The figures are of the model's own."});
}

void ClassHead::judgeRows(Score &score, const at::Tensor &classes) const {
    const LossSettings &loss = settings();
    score.isRowFooled.assign(static_cast<size_t>(classes.size(0)), false);
    if (loss.kind == LossKind::Feature)
        return;
    const at::Tensor holdsOut =
        loss.target ? classes.ne(terms_.labels) : classes.eq(loss.targetRank > 0 ? terms_.sources : terms_.labels);
    // A class that has only moved has not vanished.
    if (const at::Tensor &isIgnored = loss.vanishing ? isOutsideAim_ : terms_.isIgnored; isIgnored.defined())
        holdsOut.masked_fill_(isIgnored, false);
    const Array<double> holding = toArray<double>(holdsOut.flatten(1).sum(1, false, at::kInt));
    for (size_t row = 0; const double cells : holding.elements())
        score.isRowFooled[row++] = cells == 0;
    // Lovász's loss stands for mIoU, which may fall while more cells are right.
    if (terms_.ranksByCells ||
        (loss.against == Reference::Truth && !loss.target && !loss.vanishing && loss.kind != LossKind::Lovasz))
        score.rowRightCells.assign(holding.elements().begin(), holding.elements().end());
    if (loss.target && truth_.labels.defined() &&
        classes.dim() == 2) { // The way there may lead through the true class.
        const at::Tensor isRight = classes.flatten().index_select(0, truth_.cells).eq(truth_.labels);
        const Array<double> right =
            toArray<double>(isRight.new_zeros({classes.size(0)}).scatter_(0, truth_.cells, isRight));
        score.rowRightCells.assign(right.elements().begin(), right.elements().end());
    }
}

void ClassHead::describe(Score &score, const Outputs & /*outputs*/, const at::Tensor &classes,
                         const at::Tensor &logProbabilities) const {
    if (truth_.pointPlaces.defined())
        setPointMap(score.prediction, classes, truth_.pointPlaces);
    else
        setClassMap(score.prediction, classes.squeeze(1));
    if (logProbabilities.dim() == 2)
        setLikeliestClasses(score.prediction, classes, logProbabilities);
}

Score ClassHead::evaluate(const Outputs &outputs, Outputs *gradients, double progress) {
    const at::Tensor &scores = outputs.at(Logits);
    const bool isClean = !terms_.labels.defined();
    if (isClean)
        areProbabilities_ = mayBeProbabilities_ && addUpToOne(scores, rounding_);
    const at::Tensor logits = areProbabilities_ ? logOf(scores) : scores;
    const at::Tensor classes = std::get<1>(scores.max(1, /*keepdim=*/true));
    if (isClean)
        takeAsClean(outputs, logits, classes);
    const at::Tensor logProbabilities =
        areProbabilities_ ? logits : logits.log_softmax(1, at::promoteTypes(logits.scalar_type(), at::kFloat));

    Score score;
    countClasses(score, classes, cleanClasses_, truth_, classCount_);
    if (truth_.labels.defined())
        scoreAgainstLabels(score, truth_.predictedFrom(logits, classes), truth_, classCount_);
    describe(score, outputs, classes, logProbabilities);
    judgeRows(score, classes);
    score.tally.totals[total::FramesAgainstLabels] = settings().against == Reference::Truth ? 1 : 0;

    const Loss loss = lossOf(logits, logProbabilities, terms_, progress, gradients != nullptr);
    score.setLosses(loss.rows(), terms_.counted);
    if (gradients != nullptr) {
        if (areProbabilities_) // One that has rounded to 0 passes nothing back.
            loss.gradient.div_(scores).nan_to_num_(0, 0, 0);
        (*gradients)[Logits] = loss.gradient.to(scores.scalar_type());
    }
    return score;
}

at::Tensor ClassHead::recordedLoss(const Outputs &outputs) const {
    return blindspot::recordedLoss(areProbabilities_ ? logOf(outputs.at(Logits)) : outputs.at(Logits), terms_);
}

} // namespace blindspot
