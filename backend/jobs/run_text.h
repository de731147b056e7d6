#pragma once

#include "jobs/run.h"

// How runs are put into words, the same in the window and the terminal.
namespace blindspot {

/// "CPU" or "GPU cuda:0".
std::string deviceLabel(const std::string &device);

/// What a run is doing, as in "Step 4 of 10, loss 1.93, about 12 s left", or how it ended.
std::string progressText(const Run &run);

/// "mIoU 0.79 → 0.12, 61% of the output changed". Empty until there is an attacked prediction.
std::string effectText(const Run &run);

std::string formatNumber(double value);
std::string formatPercent(double share);

} // namespace blindspot
