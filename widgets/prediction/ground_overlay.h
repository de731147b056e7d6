#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "protocol/scores.h"

#include <QImage>

namespace blindspot {

/// The first of its heads that is a map or a volume from above, or an empty prediction.
Prediction headOnGround(const Prediction &prediction, const Card &card);

/// That head's map as it lies on flat ground in one view, in at most 400 pixels a side. It is transparent off the
/// map and where that is empty, and null without a scale or calibration.
QImage groundImage(const Prediction &prediction, const Card &card, const Calibration &calibration, size_t view,
                   QSize image);

} // namespace blindspot
