#include "attack/heads/mask_truth.h"

#include "core/errors.h"
#include "core/text.h"
#include "graph/card/grid.h"
#include "graph/tensor_array.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/stack.h>

#include <sstream>

namespace blindspot {
namespace {

/// One mask is that of the label 1.
int64_t labelOfMask(int64_t mask, int64_t maskCount) { return maskCount == 1 ? 1 : mask; }

/// From a class or -1 in each cell, with a 1 on axis 1.
at::Tensor masksOfClasses(const at::Tensor &classes, int64_t maskCount) {
    Shape sizes(static_cast<size_t>(classes.dim()), 1);
    sizes[1] = maskCount;
    const at::Tensor labels = at::arange(maskCount).add(labelOfMask(0, maskCount)).view(sizes);
    return classes.eq(labels).to(at::kByte).masked_fill_(classes.lt(0), IgnoredLabel);
}

/// Undefined, with a warning, if labels.png does not fit.
at::Tensor masksOfMap(const Head::Setup &setup) {
    const Shape &logits = setup.shapes.at(Logits);
    const at::Tensor labels = toTensor(setup.frame.labels).to(at::kLong).unsqueeze(0).unsqueeze(0);
    const bool isBlackAndWhite = logits[1] == 1 && labels.eq(0).logical_or(labels.eq(255)).all().item<bool>();
    labels.masked_fill_(labels.eq(IgnoredLabel), isBlackAndWhite ? 1 : -1);
    labels.masked_fill_(labels.eq(setup.spec.card.output.ignoredLabel), -1);
    if (logits == Shape{1, logits[1], labels.size(2), labels.size(3)} &&
        labels.max().item<int64_t>() < std::max<int64_t>(logits[1], 2))
        return masksOfClasses(labels, logits[1]);
    setup.report(Warning{"labels-unused", "The scene's labels, a map of " + formatShape(setup.frame.labels.shape()) +
                                              ", do not fit the size or the classes of the model's output " +
                                              formatShape(logits) + ", so there is no IoU."});
    return {};
}

} // namespace

MaskTruth::MaskTruth(const Head::Setup &setup) : views_(setup, {}) {
    const Frame &frame = setup.frame;
    const Shape &logits = setup.shapes.at(Logits);
    const auto drawn = std::ranges::find(frame.boxMasks, setup.spec.card.output.name, &BoxMasks::head);
    if (drawn != frame.boxMasks.end())
        takeBoxMasks(setup, *drawn);
    else if (!views_.empty())
        cells_ = masksOfClasses(views_.byCell(), logits[1]);
    else if (!frame.labels.empty())
        cells_ = masksOfMap(setup);
}

void MaskTruth::takeBoxMasks(const Head::Setup &setup, const BoxMasks &masks) {
    const Shape &logits = setup.shapes.at(Logits);
    const GridCard grid = setup.spec.card.output.grid.value_or(GridCard());
    cells_ = facingUp(toTensor(masks.cells).unsqueeze(0), grid);
    if (cells_.sizes() != logits) {
        std::ostringstream metres;
        metres << grid.span(grid.facingUp()[0].index) / static_cast<double>(logits.at(2));
        throw BadInput("The true masks on the card's grid are " + formatShape(cells_.sizes()) +
                       ", and the model's output is " + formatShape(logits) +
                       R"(; give it the card {"output": {"metres_per_cell": )" + metres.str() +
                       R"(}}, or another "grid".)");
    }
    if (masks.lacksVisibility)
        setup.report(Warning{"visibility-unknown",
                             "The tables do not say how visible some boxes are, so those are scored as visible."});
}

void MaskTruth::count(Tally &tally, const at::Tensor &logits, double cut) {
    cells_ = cells_.to(logits.device());
    const int64_t maskCount = logits.size(1);
    const at::Tensor labels = views_.empty() ? at::Tensor() : views_.flat().to(logits.device());
    std::vector<at::Tensor> counts;
    for (int64_t mask = 0; mask < maskCount; ++mask) {
        const at::Tensor isKnown = views_.empty() ? cells_.select(1, mask).ne(IgnoredLabel) : labels.ge(0);
        const at::Tensor isTrue =
            views_.empty() ? cells_.select(1, mask).eq(1) : labels.eq(labelOfMask(mask, maskCount));
        const at::Tensor isSaid =
            (views_.empty() ? logits.select(1, mask) : views_.resized(logits, mask)).gt(cut).logical_and_(isKnown);
        counts.push_back(at::stack({isTrue.sum(), isSaid.sum(), isTrue.logical_and(isSaid).sum()}));
    }
    const Array<double> sums = toArray<double>(at::stack(counts, 1));
    for (size_t row = 0; const char *key : {total::ClassTrue, total::ClassPredicted, total::ClassRight}) {
        const Array<double> byClass = sums.slice(row++);
        tally.byClass[key].assign(byClass.elements().begin(), byClass.elements().end());
    }
    for (int64_t mask = std::ssize(isScored_); mask < maskCount; ++mask)
        isScored_.push_back(sums.data()[mask] + sums.data()[maskCount + mask] > 0 ? 1 : 0);
    tally.byClass[total::ClassScored] = isScored_;
    tally.totals[total::LabelledFrames] = 1;
}

} // namespace blindspot
