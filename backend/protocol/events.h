#pragma once

#include "core/array.h"
#include "core/phase.h"

#include <optional>
#include <string>
#include <variant>

namespace blindspot {

/// What the model said about one set of pixels.
struct Prediction {
    double loss = 0;
    double changedShare = 0;    ///< Of the output's cells, against the clean prediction.
    std::optional<double> miou; ///< Against the frame's labels, where it has some.
    Array<int32_t> classes;     ///< The output without its class axis; large maps are thinned.
    int cellStride = 1;         ///< `classes` holds every n-th cell each way.
    Array<float> confidence;    ///< Of each class in `classes`, for classifiers and detectors.
    Array<int32_t> topClasses;  ///< Classifiers: [rows, up to 5], the likeliest first.
    Array<float> topConfidence;
    Array<float> boxes;        ///< Detectors: [views, queries, 4], as centre x, centre y, width, height from 0 to 1.
    Array<int32_t> classCells; ///< By class, how many cells have it.
    Array<int32_t> classKept;  ///< By class, how many of the clean prediction's cells still have it.
    Array<float> classIou;     ///< By class, against the labels; not a number for a class that is in neither.

    /// Without any of the arrays.
    Prediction figures() const { return {loss, changedShare, miou}; }
};

/// A reduced picture of a quantity over all views, on one scale.
struct Heatmap {
    Array<uint8_t> levels; ///< [views, rows, columns]
    int cellPixels = 1;    ///< How many source pixels a cell spans each way.
    double top = 0;        ///< A level stands for top * (level / 255) ^ power.
    double power = 1;
};

struct Planned {
    std::string device;
    int64_t budgetBytes = 0;
    int64_t peakBytes = 0;
    double recomputedShare = 0; ///< Of the forward pass's work.
};

struct ModuleMemory {
    std::string name;
    int64_t plainBytes = 0; ///< What plain autograd would keep for the backward pass.
    int64_t keptBytes = 0;
    double recomputedShare = 0;

    bool operator==(const ModuleMemory &) const = default;
};

/// Where the memory of a plan goes. The five parts after plainStepBytes add up to its peak.
struct Breakdown {
    std::vector<ModuleMemory> modules;
    int64_t plainStepBytes = 0;
    int64_t stepBytes = 0;
    int64_t cachedBytes = 0;
    int64_t weightBytes = 0;
    int64_t pixelBytes = 0;
    int64_t overheadBytes = 0;
    double stepSeconds = 0; ///< Only from a job whose task is Plan.

    /// For all pixels of the frame.
    int64_t plainPeakBytes() const { return plainStepBytes + weightBytes + pixelBytes + overheadBytes; }
};

/// How a reduced precision compares with float32, at the clean frame.
struct PrecisionCheck {
    double signAgreement = 0; ///< The share of float32's non-zero gradient values whose sign it finds too.
};

struct CleanPass {
    Prediction prediction;
};

/// One gradient and, in an attack, the update that it led to.
struct Step {
    int index = 0; ///< Counts on through restarts.
    double seconds = 0;
    Prediction prediction; ///< Where the gradient was taken: before the update.
    Heatmap gradient;
    Heatmap perturbation;               ///< After the update.
    std::vector<double> gradientByView; ///< The sum of the gradient's magnitudes in each view.

    bool hasPictures() const { return !gradient.levels.empty(); }
};

struct MemorySample {
    double seconds = 0;
    int64_t tensorBytes = 0;
    int64_t totalBytes = 0;    ///< On the CPU the worker's resident memory; on a GPU what its allocator holds.
    int64_t reservedBytes = 0; ///< Tensors, and what the allocator keeps for reuse.
    int64_t deviceBytes = 0;   ///< All that is in use on a GPU, by any program.
    Phase phase = Phase::Other;
};

struct Warning {
    std::string code;
    std::string message;

    bool operator==(const Warning &) const = default;
};

struct Result {
    Array<float> values;                  ///< The perturbation, or the gradient, as [views, 3, height, width].
    std::optional<Prediction> prediction; ///< Of the attacked pixels; a cancelled attack has none.
};

enum class Outcome : uint8_t { Finished, Cancelled, Failed, BadInput, OverBudget };

/// The last event of every job.
struct Ended {
    Outcome outcome = Outcome::Failed;
    std::string message;
    int64_t peakBytes = 0;
    int64_t enoughBytes = 0; ///< After OverBudget, the smallest budget that would do, if that is known.
};

using Event = std::variant<Planned, Breakdown, PrecisionCheck, CleanPass, Step, MemorySample, Warning, Result, Ended>;
using EventSink = std::function<void(const Event &)>;

} // namespace blindspot
