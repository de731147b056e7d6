#pragma once

#include "jobs/run/run.h"

// How runs are put into words, the same in the window and the terminal.
namespace blindspot {

/// "CPU" or "GPU cuda:0".
std::string deviceLabel(const std::string &device);
/// "1/4".
std::string shardText(const DataSet &frames);
std::string precisionName(Precision precision);

/// The name on its card, or else its file's.
std::string modelName(const JobSpec &spec);

/// ", together with A and B", for the models that are attacked besides the spec's own. Otherwise empty.
std::string partnersText(const JobSpec &spec);

/// "1 frame" or "20 frames".
std::string framesText(int64_t count);

/// "front left" for "CAM_FRONT_LEFT", where there is little room.
std::string shortCameraName(const std::string &camera);

/// "all views", or "part of front left".
std::string selectionText(const Selection &selection, const Frame &frame);

/// What tells an attack or a gradient from the others in a list, as in "ε 8/255, back, frame 2".
std::string jobText(const Job &job);

/// How it ended, and its peak.
std::string costText(const Run &run);

/// What a run is doing, as in "Step 4 of 10, loss 1.93, about 12 s left", or how it ended.
std::string progressText(const Run &run);

/// "Loss 0.04 → 3.5, 18 of 61 boxes lost and 2 invented. The loss is against the clean prediction", with the figure
/// that suits the model. Empty until there is an attacked prediction.
std::string effectText(const Run &run);

/// The same figures for the exported images. Empty unless the attack has finished.
std::string roundedText(const Run &run);

/// The outcome of a check, in whole sentences.
std::string checkText(const Run &run);

/// How far a reduced precision can be trusted. Empty for float32.
std::string precisionText(const Run &run);

/// In the figure's unit. Empty for what is not a number.
std::string cellText(const Figure &row, double value);
/// "accuracy", but "mIoU".
std::string nameInSentence(const std::string &label);
std::string valueInSentence(const Figure &row, const Prediction &of);

std::string formatNumber(double value);
std::string formatPercent(double share);

} // namespace blindspot
