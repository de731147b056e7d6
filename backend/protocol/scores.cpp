#include "protocol/scores.h"

#include "core/detection_metrics.h"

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
    const DetectionMetrics metrics = metricsOf(tally.matches);
    for (const auto &[key, value] : metrics.figures)
        figures[key] = value;
    if (!metrics.byClass.empty())
        classMetrics = metrics.byClass;
}

Prediction Prediction::ofHead(const std::string &name) const {
    const auto other = std::ranges::find(otherHeads, name, &Prediction::head);
    Prediction alone = other != otherHeads.end() ? *other : *this;
    alone.otherHeads.clear();
    if (const auto own = alone.figures.extract(figure::HeadLoss))
        alone.loss = own.mapped();
    return alone;
}

Tally tallyOfHead(const Tally &tally, const std::string &name) {
    const auto other = std::ranges::find(tally.otherHeads, name, &Tally::head);
    Tally alone = other != tally.otherHeads.end() ? *other : tally;
    alone.otherHeads.clear();
    for (const auto &[own, whole] :
         {std::pair(total::HeadLossSum, total::LossSum), std::pair(total::HeadLossCells, total::LossCells)}) {
        if (const auto sum = alone.totals.extract(own))
            alone.totals[whole] = sum.mapped();
    }
    return alone;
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
    kept.classMetrics = classMetrics.copy();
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
    afterwards.resize(std::max(afterwards.size(), other.afterwards.size()), {eps});
    for (size_t since = 0; since < other.afterwards.size(); ++since)
        afterwards[since] += other.afterwards[since];
    transfers.resize(std::max(transfers.size(), other.transfers.size()), {eps});
    for (size_t model = 0; model < other.transfers.size(); ++model)
        transfers[model] += other.transfers[model];
    for (const StageScore &more : other.stages) {
        const auto known = std::ranges::find(stages, more.name, &StageScore::name);
        StageScore &own = known != stages.end() ? *known : stages.emplace_back(StageScore{more.name});
        own.attackedSamples += more.attackedSamples;
        own.worst += more.worst;
    }
    return *this;
}

CurvePoint CurvePoint::totals() const {
    CurvePoint kept{eps, clean.withFewClasses(), attacked.withFewClasses(), noise.withoutClasses()};
    for (const StageScore &stage : stages)
        kept.stages.push_back({stage.name, stage.attackedSamples, stage.worst.withoutClasses()});
    std::ranges::transform(transfers, std::back_inserter(kept.transfers), &CurvePoint::totals);
    std::ranges::transform(afterwards, std::back_inserter(kept.afterwards), &CurvePoint::totals);
    return kept;
}

std::vector<CurvePoint> curveOver(std::span<const double> epsList, std::vector<CurvePoint> soFar) {
    soFar.resize(epsList.size());
    for (size_t place = 0; place < epsList.size(); ++place)
        soFar[place].eps = epsList[place];
    return soFar;
}

} // namespace blindspot
