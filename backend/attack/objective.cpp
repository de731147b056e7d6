#include "attack/objective.h"

#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>

#include <cfloat>

namespace blindspot {
namespace {

constexpr int64_t BoxNumbers = 4;

at::Tensor liesBetween(const at::Tensor &values, double low, double high) {
    return values.ge(low).logical_and(values.lt(high));
}

/// The centres of the cells along an axis, as shares of its length, shaped to broadcast against `cells`.
at::Tensor centresAlong(const at::Tensor &cells, int64_t axis) {
    Shape sizes(static_cast<size_t>(cells.dim()), 1);
    sizes[static_cast<size_t>(axis)] = cells.size(axis);
    return at::arange(cells.size(axis), cells.options().dtype(at::kDouble)).add(0.5).div(cells.size(axis)).view(sizes);
}

/// `classes` is [maps, 1, ...]. The result broadcasts against it.
at::Tensor aimedCells(const Aim &aim, const at::Tensor &classes, const at::Tensor &boxes, const at::Tensor &pointPlaces,
                      int64_t classCount) {
    at::Tensor isAimed = liesBetween(centresAlong(classes, 0).mul(classes.size(0)), aim.map, aim.map + 1.0);
    const auto narrow = [&](const at::Tensor &isInside) { isAimed = isAimed.logical_and(isInside); };
    if (boxes.defined()) {
        narrow(classes.ne(classCount - 1));
        narrow(liesBetween(boxes.narrow(1, 0, 1), aim.left, aim.right));
        narrow(liesBetween(boxes.narrow(1, 1, 1), aim.top, aim.bottom));
    } else if (pointPlaces.defined()) {
        narrow(liesBetween(pointPlaces.select(1, 0), aim.top, aim.bottom).to(classes.device()));
        narrow(liesBetween(pointPlaces.select(1, 1), aim.left, aim.right).to(classes.device()));
    } else if (classes.dim() == 3) {
        narrow(liesBetween(centresAlong(classes, 2), aim.left, aim.right));
    } else if (classes.dim() > 3) {
        narrow(liesBetween(centresAlong(classes, 2), aim.top, aim.bottom));
        narrow(liesBetween(centresAlong(classes, 3), aim.left, aim.right));
    }
    return isAimed;
}

/// Whether each cell's values are a distribution over the classes.
bool addUpToOne(const at::Tensor &scores, double rounding) {
    return scores.min().item<double>() >= 0 && scores.sum(1).sub_(1).abs_().max().item<double>() < rounding;
}

at::Tensor logOf(const at::Tensor &probabilities) {
    return probabilities.to(at::promoteTypes(probabilities.scalar_type(), at::kFloat)).clamp_min(FLT_MIN).log_();
}

} // namespace

Objective::Objective(const JobSpec &spec, const Shape &output, Truth truth)
    : hasBoxes_(spec.card.output.isBoxes()), isOwnLoss_(spec.card.output.isLoss()),
      hasClasses_(!isOwnLoss_ && !spec.card.output.isFeatures()),
      mayBeProbabilities_(hasClasses_ && spec.card.output.scores.empty() && spec.loss.kind != LossKind::Feature),
      rounding_(spec.precision == Precision::Float32 ? 1e-4 : 1e-2),
      classCount_(output.at(1) - (hasBoxes_ ? BoxNumbers : 0)), aim_(spec.aim),
      hasNamedReference_(spec.loss.against != Reference::Auto), truth_(std::move(truth)),
      terms_{.settings = spec.loss, .keepsDirection = spec.task == Task::Attack || spec.task == Task::Check} {
    if (spec.card.output.isFeatures() && settings().kind == LossKind::CrossEntropy)
        terms_.settings.kind = LossKind::Feature;
    checkSettings(spec.card.output);
    // A class that is named says what is wanted of every cell, labelled or not. Only DLR needs one to lead away from.
    const LossSettings &loss = settings();
    const bool takesLabels =
        loss.kind != LossKind::Feature && !loss.vanishing && (!loss.target || loss.kind == LossKind::Dlr);
    if (!hasNamedReference_)
        terms_.settings.against = takesLabels && truth_.labels.defined() ? Reference::Truth : Reference::Clean;
}

void Objective::checkSettings(const OutputCard &card) const {
    const LossSettings &loss = settings();
    const bool namesClasses = loss.target || loss.vanishing || loss.against == Reference::Truth;
    if (isOwnLoss_ && (aim_ || namesClasses || loss.kind != LossKind::CrossEntropy))
        throw BadInput("The model returns a loss of its own, which cannot be aimed or replaced.");
    if (card.isFeatures() && loss.kind != LossKind::Feature)
        throw BadInput("The model's card says that it returns features, so the loss can only be their distance.");
    if (loss.kind == LossKind::Feature && namesClasses)
        throw BadInput("The distance of features has no classes, so it takes no target, vanishing class or labels.");
    if (loss.kind == LossKind::Dlr && classCount_ < (loss.target ? 4 : 3))
        throw BadInput(std::string(loss.target ? "Targeted DLR needs four" : "DLR needs three") +
                       " classes or more, and the model has " + std::to_string(classCount_) +
                       "; take the margin loss.");
    for (const std::optional<int> &named : {loss.target, loss.vanishing}) {
        if (named && (*named < 0 || *named >= classCount_))
            throw BadInput("There is no class " + std::to_string(*named) + "; the model's run from 0 to " +
                           std::to_string(classCount_ - 1) + ".");
    }
}

void Objective::ignore(const at::Tensor &cells) {
    terms_.isIgnored =
        terms_.isIgnored.defined() ? terms_.isIgnored.logical_or(cells) : cells.expand_as(clean_.classes);
    terms_.counted = static_cast<double>(clean_.classes.numel() - terms_.isIgnored.count_nonzero().item<int64_t>());
}

/// Undefined if the loss need not be against them, and none lies in the part of the output that counts.
at::Tensor Objective::trueLabels() {
    if (!truth_.labels.defined())
        throw BadInput("The loss is against the true labels, but the frame has none that fit the model's output.");
    const at::Tensor labels = labelsByCell(truth_, clean_.classes.sizes(), classCount_);
    if (!hasNamedReference_ && !terms_.masked(labels.ge(0)).any().item<bool>())
        return {};
    ignore(labels.lt(0));
    return labels.clamp_min_(0);
}

void Objective::chooseLabels() {
    const LossSettings &loss = settings();
    if (loss.against == Reference::Truth)
        terms_.labels = trueLabels();
    if (!terms_.labels.defined()) {
        terms_.settings.against = Reference::Clean;
        terms_.labels = clean_.classes;
    }
    if (loss.vanishing)
        ignore(terms_.labels.ne(*loss.vanishing));
    if (loss.target && loss.kind == LossKind::Dlr)
        terms_.sources = terms_.labels;
    if (const std::optional<int> named = loss.target ? loss.target : loss.vanishing)
        terms_.labels = terms_.labels.new_full({}, *named).expand_as(clean_.classes);
    if (terms_.counted == 0)
        throw BadInput(loss.vanishing ? "Class " + std::to_string(*loss.vanishing) +
                                            " is nowhere in the part of the output that counts, so it cannot vanish."
                                      : "No cell of the part of the output that counts has a label.");
}

void Objective::takeAsClean(const at::Tensor &logits, const Answer &answer) {
    clean_ = {answer.classes, {}, hasBoxes_ ? answer.boxes.clone() : at::Tensor()};
    if (truth_.labels.defined()) {
        truth_.labels = truth_.labels.to(logits.device());
        truth_.cells = truth_.cells.to(logits.device());
    }
    chooseScoredClasses(truth_, clean_.classes, classCount_);
    terms_.counted = static_cast<double>(clean_.classes.numel());
    if (truth_.fillerRows > 0)
        ignore(centresAlong(clean_.classes, 0).mul(logits.size(0)).gt(logits.size(0) - truth_.fillerRows));
    if (aim_)
        ignore(aimedCells(*aim_, clean_.classes, clean_.boxes, truth_.pointPlaces, classCount_).logical_not());
    if (terms_.counted == 0)
        throw BadInput(std::string("The loss is aimed at an area that holds ") +
                       (hasBoxes_ ? "the centre of no box" : "no cell") +
                       " of the clean prediction; aim it elsewhere.");
    isOutsideAim_ = terms_.isIgnored;
    if (settings().kind == LossKind::Feature)
        terms_.labels = logits.clone();
    else
        chooseLabels();
    prepareLoss(terms_, logits);
}

void Objective::judgeRows(Score &score, const at::Tensor &classes) const {
    const LossSettings &loss = settings();
    score.isRowFooled.assign(static_cast<size_t>(classes.size(0)), false);
    if (loss.kind == LossKind::Feature)
        return;
    const at::Tensor holdsOut = loss.target ? classes.ne(terms_.labels) : classes.eq(terms_.labels);
    // A class that has only moved has not vanished.
    if (const at::Tensor &isIgnored = loss.vanishing ? isOutsideAim_ : terms_.isIgnored; isIgnored.defined())
        holdsOut.masked_fill_(isIgnored, false);
    const Array<double> holding = toArray<double>(holdsOut.flatten(1).sum(1, false, at::kInt));
    for (size_t row = 0; const double cells : holding.elements())
        score.isRowFooled[row++] = cells == 0;
    // Lovász's loss stands for mIoU, which may fall while more cells are right.
    if (loss.against == Reference::Truth && !loss.target && !loss.vanishing && loss.kind != LossKind::Lovasz)
        score.rowRightCells.assign(holding.elements().begin(), holding.elements().end());
    if (loss.target && truth_.labels.defined() &&
        classes.dim() == 2) { // The way there may lead through the true class.
        const at::Tensor isRight = classes.flatten().index_select(0, truth_.cells).eq(truth_.labels);
        const Array<double> right =
            toArray<double>(isRight.new_zeros({classes.size(0)}).scatter_(0, truth_.cells, isRight));
        score.rowRightCells.assign(right.elements().begin(), right.elements().end());
    }
}

std::vector<Note> Objective::notes() const {
    std::vector<Note> notes;
    if (areProbabilities_)
        notes.push_back({"probabilities", "The model's scores add up to 1, so they are read as probabilities."});
    if (terms_.temperature != 1)
        notes.push_back({"large-logits", "The logits are so large that the loss is flat in most cells, so the attack "
                                         "follows that of logits scaled down. The figures are of the model's own."});
    return notes;
}

Score Objective::evaluate(const at::Tensor &output, at::Tensor *gradient, double progress) {
    Score score;
    if (isOwnLoss_) {
        if (gradient != nullptr)
            *gradient = output.new_ones(output.sizes());
        score.isRowFooled = {false};
        score.setLosses({output.item<double>()}, 1);
        return score;
    }
    const at::Tensor scores = logitsIn(output);
    if (!terms_.labels.defined())
        areProbabilities_ = mayBeProbabilities_ && addUpToOne(scores, rounding_);
    const at::Tensor logits = areProbabilities_ ? logOf(scores) : scores;
    Answer answer{std::get<1>(scores.max(1, /*keepdim=*/true))};
    if (hasBoxes_)
        answer.boxes = output.narrow(1, classCount_, BoxNumbers);
    if (!terms_.labels.defined())
        takeAsClean(logits, answer);
    if (hasClasses_) {
        answer.logProbabilities =
            areProbabilities_ ? logits : logits.log_softmax(1, at::promoteTypes(logits.scalar_type(), at::kFloat));
        score = describe(answer, clean_, truth_);
    }
    judgeRows(score, answer.classes);
    score.prediction.isAgainstLabels = settings().against == Reference::Truth;
    score.tally.framesAgainstLabels = score.prediction.isAgainstLabels ? 1 : 0;
    score.tally.fooledFrames = score.isFooled() ? 1 : 0;

    const Loss loss = lossOf(logits, answer.logProbabilities, terms_, progress, gradient != nullptr);
    const Array<double> byRow = toArray<double>(loss.byRow);
    score.setLosses({byRow.elements().begin(), byRow.elements().end()}, terms_.counted);
    if (gradient != nullptr) {
        if (areProbabilities_) // One that has rounded to 0 passes nothing back.
            loss.gradient.div_(scores).nan_to_num_(0, 0, 0);
        *gradient = loss.gradient.to(scores.scalar_type());
        if (hasBoxes_)
            *gradient = at::constant_pad_nd(*gradient, {0, 0, 0, BoxNumbers});
    }
    return score;
}

at::Tensor Objective::recordedLoss(const at::Tensor &output) const {
    if (isOwnLoss_)
        return output.sum();
    return blindspot::recordedLoss(areProbabilities_ ? logOf(logitsIn(output)) : logitsIn(output), terms_);
}

} // namespace blindspot
