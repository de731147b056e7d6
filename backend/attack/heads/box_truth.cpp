#include "attack/heads/box_truth.h"

#include "core/coco_classes.h"
#include "core/detection_metrics.h"
#include "core/errors.h"

namespace blindspot {
namespace {

/// For a card that names no classes, the scene gives COCO's ids.
int fittedLabel(int label, const OutputCard &card, int classCount) {
    const bool isId = card.classes.empty();
    if (label < 0 || label >= (isId ? CocoIdCount : classCount) ||
        (isId && classCount != CocoIdCount && classCount != CocoClassCount))
        throw BadDataSet("The annotations' categories cannot be matched to the model's " + std::to_string(classCount) +
                         R"( classes; name each of those under "output.classes" in its card.)");
    return isId && classCount == CocoClassCount ? cocoPlaceOf(label) : label;
}

} // namespace

BoxTruth::BoxTruth(const Head::Setup &setup, const BoxDecoder &decoder)
    : isKnown_(setup.frame.imageBoxes.has_value()), frame_(setup.spec.frame), classCount_(decoder.classCount()),
      boxes_(setup.frame.imageBoxes.value_or(std::vector<ImageBox>())) {
    std::erase_if(boxes_, [&](const ImageBox &box) { return static_cast<size_t>(box.view) >= decoder.viewCount(); });
    std::vector<float> rows;
    for (ImageBox &box : boxes_) {
        box.label = fittedLabel(box.label, setup.spec.card.output, classCount_);
        if (box.isCrowd)
            continue;
        rows.insert(rows.end(), {static_cast<float>(box.view), static_cast<float>(box.label)});
        std::ranges::copy(decoder.sharesOf(box.area, static_cast<size_t>(box.view)), std::back_inserter(rows));
    }
    if (!rows.empty())
        rows_ = {{std::ssize(rows) / 6, 6}, rows};
}

void BoxTruth::addMatches(Tally &tally, std::span<const std::vector<Box2d>> boxesByView) const {
    if (!isKnown_)
        return;
    tally.totals[total::LabelledFrames] = 1;
    tally.matches.emplace_back(cocoMatches(boxesByView, boxes_, classCount_)).frame = frame_;
}

double BoxTruth::apOf(const std::vector<Box2d> &boxes, size_t view) const {
    std::vector<ImageBox> own;
    for (const ImageBox &box : boxes_) {
        if (std::cmp_equal(box.view, view))
            own.emplace_back(box).view = 0;
    }
    return metricsOf(std::array{cocoMatches({&boxes, 1}, own, classCount_)}).figures[figure::Ap];
}

} // namespace blindspot
