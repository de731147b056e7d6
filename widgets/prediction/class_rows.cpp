#include "widgets/prediction/class_rows.h"

#include <cmath>

namespace blindspot {
namespace {

template <class T> double valueAt(const Array<T> &values, size_t index) {
    return index < values.elements().size() ? static_cast<double>(values.data()[index]) : NAN;
}

} // namespace

std::vector<ClassFigures> classFigures(const Prediction &clean, const Prediction &attacked) {
    std::vector<ClassFigures> rows;
    for (size_t index = 0; index < clean.classCells.elements().size(); ++index) {
        const double before = valueAt(clean.classCells, index);
        const double after = valueAt(attacked.classCells, index);
        if (before > 0 || after > 0 || !std::isnan(valueAt(clean.classIou, index)))
            rows.push_back({static_cast<int>(index), before, after,
                            before > 0 ? valueAt(attacked.classKept, index) / before : NAN,
                            valueAt(clean.classIou, index), valueAt(attacked.classIou, index)});
    }
    return rows;
}

QList<Legend::Entry> classLegend(const Prediction &clean, const Prediction &attacked, const Card &card) {
    const OutputKind kind = kindOf(clean, card);
    const auto has = [](const Prediction &prediction, size_t index) {
        return index < prediction.classCells.elements().size() && prediction.classCells.data()[index] > 0;
    };
    const bool isCounted = !clean.classCells.empty();
    const size_t count = isCounted ? clean.classCells.elements().size() - (kind == OutputKind::Boxes ? 1 : 0)
                                   : card.output.classes.size();
    QList<Legend::Entry> entries;
    for (size_t index = 0; index < count && kind != OutputKind::None && kind != OutputKind::Classes; ++index) {
        if (!isCounted || has(clean, index) || has(attacked, index))
            entries +=
                {className(card.output, static_cast<int>(index)), classColour(card.output, static_cast<int>(index))};
    }
    return entries;
}

} // namespace blindspot
