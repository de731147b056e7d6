#pragma once

#include "protocol/events.h"
#include "protocol/job.h"

namespace blindspot {

/// A job and what has come of it so far. A live run and a stored one are built from the same events.
struct Run {
    Job job;
    std::optional<Planned> plan;
    std::optional<Breakdown> breakdown;
    std::optional<PrecisionCheck> precisionCheck;
    std::optional<Prediction> clean;
    std::vector<Step> steps; ///< The newest always has its pictures; so have up to 128 others, evenly spread.
    std::vector<MemorySample> memory;
    std::vector<Warning> warnings;
    std::optional<Result> result;
    std::optional<Ended> ended;
    int pictureStride = 1;

    void apply(const Event &event);
    /// Events that build this run again.
    std::vector<Event> events() const;

    /// The attacked prediction as far as the attack has got, or null.
    const Prediction *latestPrediction() const;
    /// The mean of the last few steps, or 0 before the first.
    double recentStepSeconds() const;
    /// From the most recent steps; nothing before the first has ended.
    std::optional<double> secondsLeft() const;
    int64_t peakBytes() const;
    /// The steps at which an attack went back to a new random start.
    std::vector<int> restartSteps() const;
};

/// Stored runs keep the figures of every step, but heatmaps and predicted classes for about a hundred only.
Step withoutSurplusPictures(Step step, const JobSpec &spec);

} // namespace blindspot
