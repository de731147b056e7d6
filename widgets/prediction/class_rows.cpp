#include "widgets/prediction/class_rows.h"

#include "widgets/prediction/changes.h"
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

} // namespace

std::vector<ClassFigures> classFigures(const Prediction &clean, const Prediction &attacked) {
    const size_t count = std::max(clean.classCells.elements().size(), clean.classIou.elements().size());
    const size_t noObject = clean.boxes.empty() ? count : count - 1;
    const Array<int32_t> kept = keptByClass(clean, attacked);
    std::vector<ClassFigures> rows;
    for (size_t index = 0; index < count; ++index) {
        const double before = valueAt(clean.classCells, index);
        const double after = valueAt(attacked.classCells, index);
        if (index != noObject && (before > 0 || after > 0 || !std::isnan(valueAt(clean.classIou, index))))
            rows.push_back({static_cast<int>(index), before, after, before > 0 ? valueAt(kept, index) / before : NAN,
                            valueAt(clean.classIou, index), valueAt(attacked.classIou, index)});
    }
    return rows;
}

QList<Legend::Entry> classLegend(const Prediction &clean, const Prediction &attacked, const Card &card) {
    const Drawing kind = drawingOf(clean, card);
    if (kind == Drawing::Depth || kind == Drawing::Path)
        return valueLegend(clean, card.output);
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
    if (!clean.trueClasses.empty())
        entries += {QObject::tr("truth, outlined in white"), Qt::gray, Legend::Mark::Line};
    return entries;
}

} // namespace blindspot
