#pragma once

#include "core/array.h"
#include "protocol/figures.h"

#include <cmath>

namespace blindspot {

/// In a map, a cell that no lidar point lies in, or that no mask covers.
constexpr int32_t NoClass = -1;

/// What the model said about one set of pixels: its figures, and the arrays that it is drawn from.
struct Prediction {
    double loss = 0;
    std::map<std::string, double, std::less<>> figures; ///< All others that apply, by Figure::key.
    bool isAgainstLabels = false;                       ///< Whether the loss is; on a data set, in any frame.

    Array<int32_t> classes;    ///< The output without its class axis; large maps are thinned.
    int cellStride = 1;        ///< `classes` holds every n-th cell each way.
    Array<float> confidence;   ///< Of each class in `classes`, for classifiers and detectors.
    Array<int32_t> topClasses; ///< Classifiers: [rows, up to 5], the likeliest first.
    Array<float> topConfidence;
    Array<float> boxes;        ///< Detectors: [views, queries, 4], as centre x, centre y, width, height from 0 to 1.
    Array<int32_t> classCells; ///< By class, how many cells have it.
    Array<int32_t> classKept;  ///< By class, how many of the clean prediction's cells still have it.
    Array<float> classIou;     ///< See iouByClass().

    Array<int32_t>
        trueClasses;     ///< The true masks, drawn as `classes`. Only a clean prediction has this and `truePath`.
    Array<float> values; ///< Depth as [views, rows, columns], thinned as `classes` would be.
    Array<float> path;   ///< A trajectory as [waypoints, 2]: metres ahead, and to the left.
    Array<float> truePath;

    Array<float> boxes3d;  ///< All that are decoded, by falling score, as boxesOfRows() reads them.
    Array<double> toWorld; ///< [4, 4], from the frame of `boxes3d`, if the scene says where the car is.
    /// Only of a clean prediction. 3D: as `boxes3d`. 2D: [boxes, 6], the view, the class, and then as `boxes`.
    Array<float> trueBoxes;
    /// By class of the benchmark. nuScenes: AP at each of four distances, and the five errors. COCO: AP.
    Array<double> classMetrics;

    std::string head; ///< If the model has several, the name of the one that all but `loss` is of.
    std::vector<Prediction> otherHeads;

    bool has(std::string_view key) const { return key == figure::Loss || figures.contains(key); }
    /// Not a number if it has no such figure.
    double operator[](std::string_view key) const;
    /// A figure whose unit is a count, or 0.
    int64_t count(std::string_view key) const { return has(key) ? std::llround((*this)[key]) : 0; }
    /// Sets every figure that the tally gives, apart from the loss.
    void setFigures(const Tally &tally);

    bool isOfMasks() const { return has(figure::IouWithClean); }
    bool isOfBoxes3d() const { return has(figure::BoxesMoved); }
    bool hasPicture() const { return !classes.empty() || !values.empty() || !path.empty() || !boxes3d.empty(); }
    /// As if the model had only that head, with its own loss. Itself, if the model has only one.
    Prediction ofHead(const std::string &name) const;

    Prediction withoutArrays() const;
    /// Keeps the arrays by class. They are copied, since they share their memory with the pictures.
    Prediction withoutPictures() const;
};

/// As Prediction::ofHead().
Tally tallyOfHead(const Tally &tally, const std::string &name);

/// Over all the frames that were counted.
Prediction predictionOf(const Tally &tally);

/// How the worst points fare once one of the worst case's attacks has had its turn.
struct StageScore {
    std::string name;
    int64_t attackedSamples = 0; ///< Those that still stood.
    Tally worst;
};

/// The clean, attacked and noisy scores at one eps, of a frame or a data set.
struct CurvePoint {
    double eps = 0;
    Tally clean;
    Tally attacked;
    Tally noise;
    /// If the attack stops within each scene: the frames that come first after it, second, and so on.
    std::vector<CurvePoint> afterwards;
    std::vector<StageScore> stages;
    std::vector<CurvePoint> transfers; ///< In the order of JobSpec::transfers.

    /// Keeps its own eps.
    CurvePoint &operator+=(const CurvePoint &other);
    /// What is stored for each frame: the totals, and the counts that an interval of a figure needs.
    CurvePoint totals() const;
};

/// A point for each eps, with what has been counted so far.
std::vector<CurvePoint> curveOver(std::span<const double> epsList, std::vector<CurvePoint> soFar = {});

/// One frame of a data set, in figures alone.
struct FrameScore {
    int frame = 0;
    std::string name;
    double eps = 0;
    std::string problem; ///< Why it was skipped, if it was.
    std::optional<Prediction> clean;
    std::optional<Prediction> noise;
    /// As CurvePoint::totals() leaves them. Merging shards adds them in the frames' order, to get the same last bits.
    CurvePoint tallies;
    int sinceAttack = 0; ///< How many frames after the attack's last it comes, or 0 if it was attacked.
    /// Those of the result's first head of 3D boxes, for a results file.
    Array<float> boxes3d;
    Array<double> toWorld;
};

/// The size of the gradient of one of a model's weights.
struct WeightGradient {
    std::string name;
    int64_t count = 0;
    double l2 = 0;
};

} // namespace blindspot
