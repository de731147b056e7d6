#include "widgets/prediction/class_maps.h"

#include "widgets/common/labels.h"

#include <QCoreApplication>
#include <QHash>

namespace blindspot {

Drawing drawingOf(const Prediction &prediction, const Card &card) {
    if (!prediction.boxes3d.empty())
        return Drawing::Boxes3d;
    if (!prediction.values.empty() || !prediction.path.empty())
        return prediction.path.empty() ? Drawing::Depth : Drawing::Path;
    const Shape &shape = prediction.classes.shape();
    if (shape.size() <= 1)
        return shape.empty() ? Drawing::None : Drawing::Classes;
    if (!prediction.boxes.empty())
        return Drawing::Boxes;
    if (shape.size() > 3)
        return Drawing::Voxels;
    const bool isOfViews =
        shape.size() == 3 && shape[0] == std::ssize(card.cameras) && !card.head(prediction.head).isBirdsEye();
    return isOfViews ? Drawing::ViewMaps : Drawing::Maps;
}

bool isPerView(const Prediction &prediction, const Card &card) {
    const Drawing kind = drawingOf(prediction, card);
    return (kind == Drawing::Classes || kind == Drawing::Boxes || kind == Drawing::ViewMaps ||
            kind == Drawing::Depth) &&
           mapCount(prediction) == card.cameras.size();
}

Prediction headOverViews(const Prediction &prediction, const Card &card) {
    if (isPerView(prediction, card))
        return prediction;
    const auto other =
        std::ranges::find_if(prediction.otherHeads, [&](const Prediction &of) { return isPerView(of, card); });
    return other != prediction.otherHeads.end() ? *other : Prediction();
}

size_t mapCount(const Prediction &prediction) {
    const Shape &shape = prediction.values.empty() ? prediction.classes.shape() : prediction.values.shape();
    return shape.empty() ? (prediction.hasPicture() ? 1 : 0) : static_cast<size_t>(shape.front());
}

const void *pictureOf(const Prediction &prediction) {
    if (!prediction.classes.empty())
        return prediction.classes.data();
    if (!prediction.boxes3d.empty())
        return prediction.boxes3d.data();
    return prediction.values.empty() ? prediction.path.data() : prediction.values.data();
}

std::vector<const void *> picturesOf(const Prediction &prediction) {
    std::vector pictures{pictureOf(prediction)};
    std::ranges::transform(prediction.otherHeads, std::back_inserter(pictures), pictureOf);
    return pictures;
}

QString className(const OutputCard &card, int index) {
    if (index == NoClass)
        return card.isPoints() ? QCoreApplication::translate("Prediction", "no point")
                               : QCoreApplication::translate("Prediction", "no mask");
    if (card.threshold && index > 0 && index == std::ssize(card.classes))
        return QCoreApplication::translate("Prediction", "no object");
    const bool isNamed = index >= 0 && index < std::ssize(card.classes);
    return isNamed ? toQt(card.classes[static_cast<size_t>(index)])
                   : QCoreApplication::translate("Prediction", "class %1").arg(index);
}

QColor classColour(const OutputCard &card, int index) {
    if (index == NoClass)
        return {20, 22, 26};
    if (index >= 0 && index < std::ssize(card.colours))
        return {toQt(card.colours[static_cast<size_t>(index)])};
    constexpr int GoldenAngle = 137; // Keeps neighbouring classes far apart in hue.
    return QColor::fromHsv(std::abs(index % 360) * GoldenAngle % 360, 150, index % 2 == 0 ? 230 : 180);
}

int emptyClassOf(const Prediction &clean, const OutputCard &card) {
    if (clean.isOfMasks())
        return NoClass;
    const std::span<const int32_t> counts = clean.classCells.elements();
    return card.emptyClass >= 0 ? card.emptyClass : static_cast<int>(std::ranges::max_element(counts) - counts.begin());
}

Shape flatShape(const Prediction &prediction) {
    const Shape &shape = prediction.classes.shape();
    return shape.size() == 2 ? Shape{1, shape[1]} : Shape{shape.at(1), shape.at(2)};
}

Array<int32_t> flatMap(const Prediction &prediction, size_t map, const VoxelCut &cut) {
    const Array<int32_t> cells = prediction.classes.slice(map);
    const Shape flat = flatShape(prediction);
    const int64_t heights = elementCount(cells.shape()) / elementCount(flat);
    std::vector<int32_t> classes(static_cast<size_t>(elementCount(flat)));
    const int32_t *column = cells.data();
    for (int32_t &shown : classes) {
        int64_t height = std::min<int64_t>(cut.height.value_or(INT_MAX), heights - 1);
        while (!cut.height && height > 0 && column[height] == cut.emptyClass)
            --height;
        shown = column[height];
        column += heights;
    }
    return {flat, std::move(classes)};
}

QImage mapImage(const Array<int32_t> &map, const OutputCard &card) {
    QImage image(static_cast<int>(map.shape()[1]), static_cast<int>(map.shape()[0]), QImage::Format_RGB32);
    auto *pixels = reinterpret_cast<QRgb *>(image.bits());
    QHash<int, QRgb> known;
    for (size_t cell = 0; const int32_t index : map.elements()) {
        QRgb &colour = known[index];
        if (colour == 0)
            colour = classColour(card, index).rgb();
        pixels[cell++] = colour;
    }
    return image;
}

} // namespace blindspot
