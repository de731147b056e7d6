#pragma once

#include "core/array.h"

#include <cmath>
#include <optional>
#include <string>

namespace blindspot {

/// In a map of lidar points, a cell that has none.
constexpr int32_t NoClass = -1;

/// A detector's boxes. One is kept if the clean prediction has one of its class with an IoU of a half or more.
struct Detections {
    int64_t found = 0;
    int64_t lost = 0;
    int64_t gained = 0;
};

struct PerturbationSize {
    double linf = 0;
    double l2 = 0;
    double values = 1; ///< How many colour values the frame has, selected or not.

    double psnr() const { return 10 * std::log10(values / (l2 * l2)); }
};

/// What the model said about one set of pixels.
struct Prediction {
    double loss = 0;
    double changedShare = 0;    ///< Of the output's cells, against the clean prediction; NaN for a model's own loss.
    std::optional<double> miou; ///< Against the frame's labels, where it has some.
    Array<int32_t> classes;     ///< The output without its class axis; large maps are thinned.
    int cellStride = 1;         ///< `classes` holds every n-th cell each way.
    Array<float> confidence;    ///< Of each class in `classes`, for classifiers and detectors.
    Array<int32_t> topClasses;  ///< Classifiers: [rows, up to 5], the likeliest first.
    Array<float> topConfidence;
    Array<float> boxes;        ///< Detectors: [views, queries, 4], as centre x, centre y, width, height from 0 to 1.
    Array<int32_t> classCells; ///< By class, how many cells have it.
    Array<int32_t> classKept;  ///< By class, how many of the clean prediction's cells still have it.
    Array<float> classIou;     ///< By class, against the labels; not a number for one that mIoU leaves out.
    std::optional<double> accuracy; ///< Of the labelled cells.
    std::optional<Detections> detections;
    std::optional<PerturbationSize> size; ///< Of a result, its rounding, or noise.
    int miouClasses = 0;                  ///< How many classes mIoU is the mean of. Format 2 does not say.
    bool isAgainstLabels = false;         ///< Whether the loss is; of a data set, in any frame.

    bool isLossAlone() const { return std::isnan(changedShare); }
    /// Without any of the arrays.
    Prediction figures() const;
    /// With the arrays by class alone. They are copied, since they share their memory with the pictures.
    Prediction figuresByClass() const;
};

/// The counts behind a Prediction's figures, which unlike those can be summed over frames.
struct Tally {
    double frames = 0;
    double fooledFrames = 0; ///< Those in which every cell that counts is as the attack wants it.
    double lossSum = 0;
    double lossCells = 0; ///< The loss is a mean over this many.
    double cells = 0;
    double changedCells = 0;
    std::vector<double> classTrue;  ///< By class, the labelled cells that have it,
    std::vector<double> classSaid;  ///< those that are predicted to,
    std::vector<double> classRight; ///< and both. All are empty without labels.
    std::optional<Detections> detections;
    std::optional<PerturbationSize> size; ///< Of all frames, as one image.
    /// By class, the frames in which it counts towards mIoU. The labels and the clean prediction decide that.
    std::vector<double> classCounted;
    double labelledFrames = 0;
    double framesAgainstLabels = 0;

    Tally &operator+=(const Tally &other);
    /// L2 is the root mean square over the frames.
    Prediction figures() const;
};

/// A data set's scores at one eps.
struct CurvePoint {
    double eps = 0;
    Tally clean;
    Tally attacked;
    Tally noise;

    /// Keeps its own eps.
    CurvePoint &operator+=(const CurvePoint &other);
};

/// One frame of a data set, in figures alone.
struct FrameScore {
    int frame = 0;
    std::string name;
    double eps = 0;
    std::string problem; ///< Why it was passed over, if it was.
    std::optional<Prediction> clean;
    std::optional<Prediction> noise;
    double lossCells = 0;              ///< Its weight in the data set's loss.
    std::optional<CurvePoint> tallies; ///< Only from a worker that shares a sweep. They are summed, and not stored.
};

/// The size of the gradient of one of a model's weights.
struct WeightGradient {
    std::string name;
    int64_t count = 0;
    double l2 = 0;
};

} // namespace blindspot
