#include "widgets/prediction/changes.h"

#include "jobs/wording/run_basis.h"
#include "jobs/wording/run_text.h"
#include "widgets/common/labels.h"

#include <QHash>
#include <QObject>
#include <QSet>

namespace blindspot {
namespace {

/// Both are from the ground up.
int32_t changeIn(std::span<const int32_t> was, std::span<const int32_t> now, int emptyClass) {
    int32_t gained = NoClass;
    for (size_t height = was.size(); height-- > 0;) {
        if (was[height] != now[height] && was[height] != emptyClass && was[height] != NoClass)
            return was[height];
        if (was[height] != now[height] && gained == NoClass)
            gained = now[height];
    }
    return gained;
}

/// A road's dark grey would pass for an unchanged cell.
QRgb brightened(const QColor &colour) {
    constexpr int LeastValue = 190;
    return colour.value() >= LeastValue ? colour.rgb()
                                        : QColor::fromHsv(colour.hsvHue(), colour.hsvSaturation(), LeastValue).rgb();
}

double sumOf(const Array<int32_t> &counts) {
    return std::accumulate(counts.elements().begin(), counts.elements().end(), 0.0);
}

} // namespace

Array<int32_t> changedMap(const Prediction &clean, const Prediction &attacked, size_t map, const VoxelCut &cut) {
    const Shape flat = flatShape(clean);
    const std::span<const int32_t> was = clean.classes.slice(map).elements();
    const std::span<const int32_t> now = attacked.classes.slice(map).elements();
    std::vector<int32_t> changes(static_cast<size_t>(elementCount(flat)));
    const size_t heights = was.size() / changes.size();
    const size_t lowest = std::min(static_cast<size_t>(cut.height.value_or(0)), heights - 1);
    const size_t count = cut.height ? 1 : heights;
    for (size_t cell = 0; cell < changes.size(); ++cell) {
        const size_t first = cell * heights + lowest;
        changes[cell] = changeIn(was.subspan(first, count), now.subspan(first, count), cut.emptyClass);
    }
    return {flat, std::move(changes)};
}

QImage changedImage(const Array<int32_t> &changes, const Array<int32_t> &ground, const OutputCard &card, QSize room) {
    QImage dimmed = mapImage(ground, card);
    for (QRgb &pixel : std::span(reinterpret_cast<QRgb *>(dimmed.bits()), ground.elements().size())) {
        const int grey = 22 + qGray(pixel) / 7;
        pixel = qRgb(grey, grey, grey);
    }
    const QSize cells = dimmed.size();
    QImage image = dimmed.scaled(cells.boundedTo(room).expandedTo({1, 1}));
    QHash<int, QRgb> known;
    for (int cell = 0; const int32_t index : changes.elements()) {
        if (index != NoClass) {
            QRgb &colour = known[index];
            if (colour == 0)
                colour = brightened(classColour(card, index));
            image.setPixel(cell % cells.width() * image.width() / cells.width(),
                           cell / cells.width() * image.height() / cells.height(), colour);
        }
        ++cell;
    }
    return image;
}

std::vector<int> undrawnLosses(const Prediction &clean, const Prediction &attacked, int emptyClass) {
    QSet<int> drawn{emptyClass};
    for (size_t map = 0; std::cmp_less(map, clean.classes.shape().at(0)); ++map) {
        const Array<int32_t> changes = changedMap(clean, attacked, map, {.emptyClass = emptyClass});
        for (const int32_t index : changes.elements()) {
            if (index != NoClass)
                drawn += index;
        }
    }
    std::vector<int> missing;
    for (int index = 0;
         index < std::min(std::ssize(clean.classCells.elements()), std::ssize(attacked.classKept.elements()));
         ++index) {
        if (attacked.classKept.data()[index] < clean.classCells.data()[index] && !drawn.contains(index))
            missing.push_back(index);
    }
    return missing;
}

BoxMatches changedBoxes(const Prediction &clean, const Prediction &attacked) {
    return matchBoxes({clean.classes, clean.boxes}, {attacked.classes, attacked.boxes},
                      static_cast<int32_t>(clean.classCells.elements().size()) - 1);
}

QString changeText(const Prediction &attacked, const OutputCard &card) {
    if (attacked.isOfMasks())
        return QObject::tr("IoU with clean %1").arg(attacked[figure::IouWithClean], 0, 'f', 2);
    if (attacked.has(figure::AbsRelToClean))
        return QObject::tr("AbsRel %1").arg(toQt(formatNumber(attacked[figure::AbsRelToClean])));
    if (!attacked.path.empty())
        return attacked.has(figure::L2ToClean)
                   ? QObject::tr("%1 m at 3 s").arg(toQt(formatNumber(attacked[figure::L2ToClean])))
                   : QString();
    if (attacked.isOfBoxes3d())
        return QObject::tr("%1 of %2 lost, %3 moved, %4 invented")
            .arg(attacked.count(figure::BoxesLost))
            .arg(cleanBoxCount(attacked))
            .arg(attacked.count(figure::BoxesMoved))
            .arg(attacked.count(figure::BoxesGained));
    if (attacked.has(figure::Boxes))
        return QObject::tr("%1 of %2 lost, %3 invented")
            .arg(attacked.count(figure::BoxesLost))
            .arg(cleanBoxCount(attacked))
            .arg(attacked.count(figure::BoxesGained));
    if (card.emptyClass < 0 || card.emptyClass >= std::ssize(attacked.classKept.elements()))
        return toQt(formatPercent(attacked[figure::ChangedShare]));
    // Most of a volume is air, beside which any change is small.
    const double cells = sumOf(attacked.classCells);
    const double occupied = cells - attacked.classKept.data()[card.emptyClass];
    return QObject::tr("%1 of occupied")
        .arg(toQt(formatPercent((cells - sumOf(attacked.classKept)) / std::max(occupied, 1.0))));
}

} // namespace blindspot
