#include "protocol/scores.h"

namespace blindspot {

double Prediction::operator[](std::string_view key) const {
    if (key == figure::Loss)
        return loss;
    const auto found = figures.find(key);
    return found != figures.end() ? found->second : NAN;
}

void Prediction::setFigures(const Tally &tally) {
    for (const Figure &row : figureRows()) {
        if (const std::optional<double> value = row.of(tally); value && row != figure::Loss)
            figures[row.key] = *value;
    }
    isAgainstLabels = isAgainstLabels || tally[total::FramesAgainstLabels] > 0;
    if (const std::vector<double> ious = iouByClass(tally); !ious.empty())
        classIou = {{std::ssize(ious)}, std::vector<float>(ious.begin(), ious.end())};
}

Prediction Prediction::withoutArrays() const {
    Prediction kept{loss, figures, isAgainstLabels};
    kept.head = head;
    std::ranges::transform(otherHeads, std::back_inserter(kept.otherHeads), &Prediction::withoutArrays);
    return kept;
}

Prediction Prediction::withoutPictures() const {
    Prediction kept = withoutArrays();
    kept.classCells = classCells.copy();
    kept.classKept = classKept.copy();
    kept.classIou = classIou.copy();
    std::ranges::transform(otherHeads, kept.otherHeads.begin(), &Prediction::withoutPictures);
    return kept;
}

Prediction predictionOf(const Tally &tally) {
    Prediction prediction{.loss = tally[total::LossSum] / tally[total::LossCells], .head = tally.head};
    prediction.setFigures(tally);
    std::ranges::transform(tally.otherHeads, std::back_inserter(prediction.otherHeads), predictionOf);
    return prediction;
}

CurvePoint &CurvePoint::operator+=(const CurvePoint &other) {
    clean += other.clean;
    attacked += other.attacked;
    noise += other.noise;
    return *this;
}

CurvePoint CurvePoint::totals() const { return {eps, {clean.totals}, {attacked.totals}, {noise.totals}}; }

std::vector<CurvePoint> curveOver(std::span<const double> epsList, std::vector<CurvePoint> soFar) {
    soFar.resize(epsList.size());
    for (size_t place = 0; place < epsList.size(); ++place)
        soFar[place].eps = epsList[place];
    return soFar;
}

} // namespace blindspot
