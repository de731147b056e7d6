#include "attack/objective.h"

#include "attack/scores.h"
#include "core/errors.h"
#include "graph/tensor_array.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/constant_pad_nd.h>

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

} // namespace

Objective::Objective(const JobSpec &spec, Truth truth)
    : hasBoxes_(spec.card.output.isBoxes()), isOwnLoss_(spec.card.output.isLoss()), aim_(spec.aim),
      truth_(std::move(truth)) {
    if (isOwnLoss_ && aim_)
        throw BadInput("The model returns a loss of its own, which cannot be aimed.");
}

void Objective::takeAsClean(const at::Tensor &classes, const at::Tensor &boxes, int64_t classCount) {
    cleanClasses_ = classes;
    countedCells_ = static_cast<double>(classes.numel());
    if (!aim_)
        return;
    isIgnored_ = aimedCells(*aim_, classes, boxes, truth_.pointPlaces, classCount).logical_not().expand_as(classes);
    countedCells_ -= isIgnored_.sum().item<double>();
    if (countedCells_ == 0)
        throw BadInput(std::string("The loss is aimed at an area that holds ") +
                       (hasBoxes_ ? "the centre of no box" : "no cell") +
                       " of the clean prediction; aim it elsewhere.");
}

Prediction Objective::evaluate(const at::Tensor &output, at::Tensor *gradient) {
    if (isOwnLoss_) {
        if (gradient != nullptr)
            *gradient = output.new_ones(output.sizes());
        return {.loss = output.item<double>(), .changedShare = NAN};
    }
    const int64_t classCount = output.size(1) - (hasBoxes_ ? BoxNumbers : 0);
    const at::Tensor logits = output.narrow(1, 0, classCount);
    const at::Tensor boxes = hasBoxes_ ? output.narrow(1, classCount, BoxNumbers) : at::Tensor();
    const at::Tensor classes = std::get<1>(logits.max(1, /*keepdim=*/true));
    if (!cleanClasses_.defined())
        takeAsClean(classes, boxes, classCount);
    const at::Tensor logProbabilities = logits.log_softmax(1, at::promoteTypes(logits.scalar_type(), at::kFloat));
    const auto withinAim = [&](const at::Tensor &cells) { return aim_ ? cells.masked_fill_(isIgnored_, 0) : cells; };

    Prediction prediction = describe({classes, logProbabilities, boxes}, cleanClasses_, truth_);
    prediction.loss =
        0 - withinAim(logProbabilities.gather(1, cleanClasses_)).sum(at::kDouble).item<double>() / countedCells_;
    if (gradient != nullptr) {
        const at::Tensor slopes = withinAim(logProbabilities.exp_().scatter_(1, cleanClasses_, -1, "add"));
        *gradient = slopes.div_(countedCells_).to(logits.scalar_type());
        if (hasBoxes_)
            *gradient = at::constant_pad_nd(*gradient, {0, 0, 0, BoxNumbers});
    }
    return prediction;
}

} // namespace blindspot
