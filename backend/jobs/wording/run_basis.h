#pragma once

#include "jobs/run/run.h"

// What a run's figures are based on. Every summary, panel and report says it beside them.
namespace blindspot {

/// Whether the run's prediction has the figure, and it means something for this kind of model.
bool isShown(const Figure &row, const Run &run, const Prediction &prediction);
/// The figure that sums up an attack's effect. `attacked` is one of the run's predictions.
const Figure &leadFigure(const Run &run, const Prediction &attacked);
/// Whether that head, or else the lead, gives one class for each image.
bool isClassifier(const Run &run, const std::string &head = {});

/// With what only the model's output has shown: that one logit a cell is a mask.
JobSpec specAsRead(const Run &run);

/// What a loss was taken against. None is for a model's own loss, and for a run that has no figure yet.
enum class LossReference : uint8_t { None, Target, Clean, Truth, Mixed };

LossReference referenceOf(const JobSpec &spec, const Prediction &prediction);
LossReference referenceOf(const JobSpec &spec, const Tally &tally);
LossReference referenceOf(const Run &run);
/// "the labels", "the lidar", "the clean prediction" or "the target class car". Empty for None.
std::string referenceText(const Run &run);

/// "the val split". Empty if the spec has none.
std::string splitText(const JobSpec &spec);
/// The frames that the effect is of: "20 frames (12 labelled) of the val split". Empty for one frame without a split.
std::string scoredFramesText(const Run &run);

/// How many boxes the clean prediction has that this one was compared with.
int64_t cleanBoxCount(const Prediction &of);
/// "1 box" or "2 boxes".
std::string boxesText(int64_t count);
/// " over 7 classes", or nothing if the prediction does not say.
std::string miouClassesText(const Prediction &prediction);
/// " (5 of the 10 classes have true boxes, and absent classes count as zero)". Nothing if all have, or it has no mAP.
std::string absentClassesText(const Prediction &prediction);

} // namespace blindspot
