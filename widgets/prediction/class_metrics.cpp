#include "widgets/prediction/class_metrics.h"

#include "core/detection_metrics.h"
#include "core/nuscenes_matching.h"
#include "jobs/wording/run_basis.h"

#include <QObject>

namespace blindspot {
namespace {

constexpr size_t NuScenesMetrics = MatchDistances.size() + ErrorKeys.size();

bool hasNuScenesMetrics(const Prediction &prediction) {
    return prediction.classMetrics.shape() == Shape{DetectionClasses.size(), NuScenesMetrics};
}

} // namespace

QStringList metricNames(const Prediction &prediction) {
    QStringList names;
    if (!hasNuScenesMetrics(prediction))
        return names;
    for (const double metres : MatchDistances)
        names += QObject::tr("AP %1 m").arg(metres);
    for (const std::string_view key : ErrorKeys)
        names += QString::fromLatin1(key).toUpper();
    return names;
}

std::vector<double> metricsOfClass(const Prediction &prediction, const OutputCard &card, int index) {
    std::vector<double> metrics(NuScenesMetrics, NAN);
    if (!hasNuScenesMetrics(prediction) || index < 0 || index >= std::ssize(card.classes))
        return metrics;
    if (const std::optional<int> row = detectionClassOf(card.classes[static_cast<size_t>(index)]))
        std::ranges::copy(prediction.classMetrics.slice(static_cast<size_t>(*row)).elements(), metrics.begin());
    return metrics;
}

double apOfClass(const Prediction &prediction, const OutputCard &card, int index) {
    if (!hasNuScenesMetrics(prediction))
        return index >= 0 && index < std::ssize(prediction.classMetrics.elements())
                   ? prediction.classMetrics.data()[index]
                   : NAN;
    const std::vector<double> metrics = metricsOfClass(prediction, card, index);
    return std::accumulate(metrics.begin(), metrics.begin() + MatchDistances.size(), 0.0) / MatchDistances.size();
}

bool hasMetrics(const Prediction &prediction, const OutputCard &card, int index) {
    const double ap = apOfClass(prediction, card, index);
    return !std::isnan(ap) && (ap > 0 || metricsOfClass(prediction, card, index)[MatchDistances.size()] != 1);
}

QString absentClassesRemark(const Prediction &prediction) {
    const QString absent = QString::fromStdString(absentClassesText(prediction));
    return absent.isEmpty() ? absent : QObject::tr("mAP and NDS are means over classes") + absent;
}

} // namespace blindspot
