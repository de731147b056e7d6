#pragma once

#include "core/attacked_pixels.h"
#include "protocol/devices.h"
#include "protocol/job.h"
#include <algorithm>

namespace blindspot {

/// Counts from 1, and is what users know a run by, in the window and in its project.
using RunId = int;

/// Of a run's steps, the newest keeps its pictures, and so do up to this many others, evenly spread.
constexpr int MostPictures = 128;

/// A run's place in a series: runs on one frame that differ in one setting.
struct SeriesPoint {
    enum class Axis : uint8_t { Eps, Camera };

    Axis axis = Axis::Eps;
    double value = 0; ///< Eps, or a count of the cameras before this one.
    std::string label;

    bool operator==(const SeriesPoint &) const = default;
};

/// How the user knows a run. It does not affect the result.
struct RunLabel {
    std::string name;
    std::string notes;
    RunId series = 0; ///< The first run of the series that this is part of, or 0.
    SeriesPoint point;

    bool operator==(const RunLabel &) const = default;
};

/// A job and what has come of it so far. A live run and a stored one are built from the same events.
struct Run {
    Job job;
    RunLabel label;
    std::string created;                ///< As in 2026-01-31T12:00:00Z.
    std::vector<Provenance> provenance; ///< More than one if it was resumed with another build or device.
    std::optional<Planned> plan;
    std::optional<Breakdown> breakdown;
    std::optional<PrecisionCheck> precisionCheck;
    std::optional<Prediction> clean;
    std::vector<Step> steps;
    std::vector<MemorySample> memory;
    std::vector<Warning> warnings;
    std::vector<Note> notes;
    std::optional<Result> result;
    std::optional<Prediction> rounded;
    std::optional<Prediction> noise;
    std::optional<Checked> checked;
    std::vector<Trial> trials;
    std::optional<Found> found;
    std::optional<Preview> preview; ///< The newest, until the run has a result.
    std::optional<Activations> activations;
    std::vector<CurvePoint> transferred; ///< Of an attack on one frame. A sweep's are in its curve.
    /// The figures that it first finished with. Continuing it does not move its point on a series' curve.
    std::optional<Prediction> firstFigures;
    std::optional<Checkpoint> checkpoint; ///< The newest, until the run has finished.
    std::optional<Ended> ended;
    int pictureStride = 1;
    bool hasArrays = true; ///< If not, its pixels, pictures and perturbation are in its project only.

    void apply(const Event &event);
    /// Events that build this run again.
    std::vector<Event> events() const;

    /// To compute it again, or further: with its model's hash, and its output read as it was.
    Job jobAgain() const;
    bool isTiled() const;
    /// The event that makes it go on as `spec` says.
    Reopened reopening(const JobSpec &spec) const;
    std::optional<Checkpoint> resultAsCheckpoint() const;
    /// As if the model had only that head. For reading its figures and pictures, and not for going on with it.
    Run ofHead(const std::string &name) const;
    /// Of the lead head, and then of the others. A model's only head has none.
    std::vector<std::string> headNames() const;
    /// With its figures, and no pixels, pictures or perturbation.
    Run outline() const;
    int64_t arrayBytes() const;

    bool isAttack() const { return job.spec.is<task::Attack, task::Universal>(); }
    /// Whether its steps are those of one frame, which can be rebuilt and added to.
    bool isAttackOnFrame() const { return job.spec.is<task::Attack>(); }
    bool hasFinished() const { return ended && ended->outcome == Outcome::Finished; }
    /// The trial of its search whose attack it holds, or null.
    const Trial *heldTrial() const;
    /// Whether it was cancelled, interrupted or failed for a reason other than its settings.
    bool canResume() const;
    /// Empty if the run does not say.
    std::string modelSha256() const { return provenance.empty() ? "" : provenance.front().modelSha256; }
    /// The earliest rules that any part of it was computed under.
    int rules() const { return provenance.empty() ? 0 : std::ranges::min(provenance, {}, &Provenance::rules).rules; }
    /// What it was computed on, which need not be what was asked for.
    const std::string &device() const { return plan ? plan->device : job.spec.device; }
    double seconds() const;
    /// That of the result, or if the run was interrupted, of its worst points so far. Null if it has neither.
    const Prediction *keptPrediction() const;
    /// The attacked prediction as far as the attack has got, or null.
    const Prediction *latestPrediction() const;
    /// A data set's scores as far as the run has got.
    const std::vector<CurvePoint> &curve() const;
    /// The figures before and after: for a data set those at its largest eps, and otherwise the frame's.
    std::optional<std::pair<Prediction, Prediction>> effect() const;
    /// How `of`, or without one the perturbation in its checkpoint, becomes 8-bit images.
    Rounding roundingOf(const Result *of) const;
    Rounding rounding() const { return roundingOf(result ? &*result : nullptr); }
    /// The mean of the last few steps, or 0 before the first.
    double recentStepSeconds() const;
    /// From the most recent steps; nothing before the first has ended.
    std::optional<double> secondsLeft() const;
    int64_t peakBytes() const;
    /// The steps at which an attack went back to a new random start.
    std::vector<int> restartSteps() const;
};

/// The SHA-256 that a run's model must have. A run that never began takes that of the last earlier run on its path.
/// `runs` maps ids to what `runOf` makes a Run of.
template <class Runs, class RunOf = std::identity>
std::string expectedModel(const Runs &runs, RunId id, RunOf runOf = {}) {
    const Run &run = std::invoke(runOf, runs.at(id));
    std::string sha256;
    for (auto entry = runs.begin(); entry != runs.upper_bound(id); ++entry) {
        if (const Run &other = std::invoke(runOf, entry->second); other.job.spec.model == run.job.spec.model &&
                                                                  other.job.spec.host == run.job.spec.host &&
                                                                  !other.provenance.empty())
            sha256 = other.modelSha256();
    }
    return sha256;
}

/// The time now, as Run::created has it.
std::string timestamp();

} // namespace blindspot
