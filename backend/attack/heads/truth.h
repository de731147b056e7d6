#pragma once

#include "attack/heads/view_labels.h"

namespace blindspot {

/// What a frame knows of a model's output.
struct Truth {
    at::Tensor labels; ///< The true classes that are scored, all among the model's. Undefined if there are none.
    at::Tensor cells;  ///< For each, its place among the output's cells, or among those of `views`.
    std::vector<int64_t> unscoredClasses; ///< Void and empty space. Predicting one lowers only the true class's IoU.
    std::vector<double> isClassScored;    ///< 1 for each class that mIoU is over. See chooseScoredClasses().
    at::Tensor pointPlaces;               ///< For an output by lidar point: [points, 3], as placesInGrid() gives them.
    int64_t fillerRows = 0;               ///< The output's last rows, which count for nothing.

    ViewLabels views;

    /// The class that is predicted for each of `labels`. `classes` are the winners among `logits`.
    at::Tensor predictedFrom(const at::Tensor &logits, const at::Tensor &classes) const;
    at::Tensor withoutFillers(const at::Tensor &rows) const { return rows.narrow(0, 0, rows.size(0) - fillerRows); }
};

/// If the frame has labels for the output that do not fit, it says so. Throws as ViewLabels does.
Truth truthFor(const Head::Setup &setup);

/// The benchmarks leave out a class that is neither true nor predicted. The clean prediction decides that for all
/// others too, so that their figures can be compared.
void chooseScoredClasses(Truth &truth, const at::Tensor &cleanSaid, int64_t classCount);

/// The commonest label in each of the output's cells, or -1. There must be labels.
at::Tensor labelsByCell(const Truth &truth, at::IntArrayRef cells, int64_t classCount);

} // namespace blindspot
