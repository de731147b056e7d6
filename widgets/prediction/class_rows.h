#pragma once

#include "widgets/common/legend.h"
#include "widgets/prediction/class_maps.h"

namespace blindspot {

/// What is not known is not a number.
struct ClassFigures {
    int index = 0;
    double cleanCells = 0;
    double attackedCells = 0;
    double keptShare = 0;
    double cleanScore = 0; ///< These two as classScore().
    double attackedScore = 0;
};

/// A class's IoU, or a detector's AP.
double classScore(const Prediction &prediction, const OutputCard &card, int index);

/// Of the classes that are in either prediction or in the labels. A detector's are counted in boxes.
std::vector<ClassFigures> classFigures(const Prediction &clean, const Prediction &attacked, const OutputCard &card);

/// The colours of the classes that are drawn in either prediction, or the fates of 3D boxes.
QList<Legend::Entry> classLegend(const Prediction &clean, const Prediction &attacked, const Card &card);

} // namespace blindspot
