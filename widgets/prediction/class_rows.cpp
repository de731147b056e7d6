#include "widgets/prediction/class_rows.h"

#include "widgets/prediction/box_marks.h"
#include "widgets/prediction/changes.h"
#include "widgets/prediction/class_metrics.h"
#include "widgets/prediction/value_drawing.h"

#include <cmath>

namespace blindspot {
namespace {

template <class T> double valueAt(const Array<T> &values, size_t index) {
    return index < values.elements().size() ? static_cast<double>(values.data()[index]) : NAN;
}

/// A box that another query has taken over is kept, and one that has moved away is not.
Array<int32_t> keptByClass(const Prediction &clean, const Prediction &attacked) {
    if (clean.boxes.empty() || attacked.boxes.empty())
        return attacked.classKept;
    const std::span<const int32_t> counts = clean.classCells.elements();
    std::vector<int32_t> kept(counts.begin(), counts.end());
    const std::vector<bool> isLost = changedBoxes(clean, attacked).isLost;
    // The views that fill up a short batch come last, and are not counted.
    const auto counted = static_cast<size_t>(std::accumulate(counts.begin(), counts.end(), int64_t{0}));
    for (size_t query = 0; query < std::min(counted, isLost.size()); ++query) {
        if (const auto index = static_cast<size_t>(clean.classes.data()[query]); isLost[query] && index < kept.size())
            --kept[index];
    }
    return {clean.classCells.shape(), std::move(kept)};
}

struct ClassCounts {
    Array<int32_t> before;
    Array<int32_t> after;
    Array<int32_t> kept;
};

/// Empty unless the prediction has 3D boxes.
Array<int32_t> countByClass(const Prediction &prediction, std::span<const Box3d> boxes, const OutputCard &card,
                            int64_t classes) {
    std::vector<int32_t> counts(static_cast<size_t>(classes));
    for (const Box3d &box : boxes) {
        if (box.score >= card.shownScore() && box.label >= 0 && box.label < classes)
            ++counts[static_cast<size_t>(box.label)];
    }
    return prediction.boxes3d.empty() ? Array<int32_t>() : Array<int32_t>({classes}, std::move(counts));
}

ClassCounts classCountsOf(const Prediction &clean, const Prediction &attacked, const OutputCard &card) {
    if (clean.boxes3d.empty())
        return {clean.classCells, attacked.classCells, keptByClass(clean, attacked)};
    constexpr int64_t MostUnnamed = 1000;
    const int64_t classes = card.classes.empty() ? MostUnnamed : std::ssize(card.classes);
    std::vector<Box3d> kept;
    for (const BoxMark &mark : boxMarksOf(clean, attacked, card).all) {
        if (mark.role == BoxMark::Role::Kept)
            kept.push_back(mark.box);
    }
    return {countByClass(clean, boxesOfRows(clean.boxes3d), card, classes),
            countByClass(attacked, boxesOfRows(attacked.boxes3d), card, classes),
            countByClass(attacked, kept, card, classes)};
}

} // namespace

double classScore(const Prediction &prediction, const OutputCard &card, int index) {
    return card.isDetector() ? apOfClass(prediction, card, index)
                             : valueAt(prediction.classIou, static_cast<size_t>(index));
}

std::vector<ClassFigures> classFigures(const Prediction &clean, const Prediction &attacked, const OutputCard &card) {
    const ClassCounts counts = classCountsOf(clean, attacked, card);
    const size_t count = std::max({counts.before.elements().size(), clean.classIou.elements().size(),
                                   clean.classMetrics.elements().size(), card.classes.size()});
    const size_t noObject = clean.boxes.empty() ? count : clean.classCells.elements().size() - 1;
    std::vector<ClassFigures> rows;
    for (size_t index = 0; index < count; ++index) {
        const auto own = static_cast<int>(index);
        const double before = valueAt(counts.before, index);
        const double after = valueAt(counts.after, index);
        const bool isScored = !std::isnan(valueAt(clean.classIou, index)) || hasMetrics(clean, card, own) ||
                              hasMetrics(attacked, card, own);
        if (index != noObject && (before > 0 || after > 0 || isScored))
            rows.push_back({own, before, after, before > 0 ? valueAt(counts.kept, index) / before : NAN,
                            classScore(clean, card, own), classScore(attacked, card, own)});
    }
    return rows;
}

QList<Legend::Entry> classLegend(const Prediction &clean, const Prediction &attacked, const Card &card) {
    const Drawing kind = drawingOf(clean, card);
    if (kind == Drawing::Depth || kind == Drawing::Path)
        return valueLegend(clean, card.output);
    if (kind == Drawing::Boxes3d)
        return boxMarksOf(clean, attacked, card.output).legend();
    const auto has = [](const Prediction &prediction, size_t index) {
        return index < prediction.classCells.elements().size() && prediction.classCells.data()[index] > 0;
    };
    const bool isCounted = !clean.classCells.empty();
    const size_t count =
        isCounted ? clean.classCells.elements().size() - (kind == Drawing::Boxes ? 1 : 0) : card.output.classes.size();
    QList<Legend::Entry> entries;
    for (size_t index = 0; index < count && kind != Drawing::None && kind != Drawing::Classes; ++index) {
        if (!isCounted || has(clean, index) || has(attacked, index))
            entries +=
                {className(card.output, static_cast<int>(index)), classColour(card.output, static_cast<int>(index))};
    }
    if (!clean.trueClasses.empty() || !clean.trueBoxes.empty())
        entries += {QObject::tr("truth, outlined in white"), Qt::gray, Legend::Mark::Line};
    return entries;
}

} // namespace blindspot
