#pragma once

#include "widgets/prediction/class_maps.h"

#include <QStringList>

// A detector's Prediction::classMetrics, by the model's own classes.
namespace blindspot {

/// "AP 0.5 m" to "AAE". None for COCO, which has one AP for a class.
QStringList metricNames(const Prediction &prediction);
/// By metricNames(). What the benchmark does not have of that class is not a number.
std::vector<double> metricsOfClass(const Prediction &prediction, const OutputCard &card, int index);
/// For nuScenes, the mean over the distances.
double apOfClass(const Prediction &prediction, const OutputCard &card, int index);
/// False for a class that COCO leaves out, or that has nuScenes' AP of 0 and errors of 1 for want of any match.
bool hasMetrics(const Prediction &prediction, const OutputCard &card, int index);

/// A sentence without its stop, if mAP and NDS are over classes that have no true box. Otherwise empty.
QString absentClassesRemark(const Prediction &prediction);

} // namespace blindspot
