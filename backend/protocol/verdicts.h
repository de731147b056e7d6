#pragma once

#include "protocol/job.h"

// Warnings about a result. A worker gives them, or the parent if it has joined the work of several.
namespace blindspot {

/// Warns if the attack raised the loss hardly more than noise moved it, unless it has fooled all there is.
void compareWithNoise(const JobSpec &spec, const CurvePoint &scores, const EventSink &report);

Warning skippedFrameWarning(const FrameScore &skipped);
std::string noUsableFrameText(const std::string &firstProblem);

} // namespace blindspot
