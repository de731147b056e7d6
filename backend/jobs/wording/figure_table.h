#pragma once

#include "jobs/run/run.h"

// A run's figures as rows of text, the same in the terminal, the window and a report.
namespace blindspot {

struct FigureTable {
    std::vector<std::string> header;
    std::vector<std::vector<std::string>> rows;
    size_t textColumns = 1; ///< Those after them hold numbers.
};

/// Each figure when clean, attacked and under noise; for a data set, over its frames. No rows if there are none yet.
FigureTable attackFigures(const Run &run);

/// nuScenes' AP and errors for each class, and then their means. No rows unless the prediction has them.
FigureTable detectionFigures(const Prediction &prediction);

/// The weights' gradients, with those of one layer as one.
std::vector<WeightGradient> gradientsByLayer(const Run &run);

FigureTable withoutEmptyColumns(FigureTable table);

/// With its columns lined up.
std::string plainText(const FigureTable &table);

} // namespace blindspot
