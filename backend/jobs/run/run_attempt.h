#pragma once

#include "jobs/run/run.h"

#include "jobs/run/resumption.h"

namespace blindspot {

/// One time that a run is given to a worker: the first, or to resume or continue it.
/// A run that had ended is not changed until there is a new step, so a failed attempt loses nothing.
class RunAttempt {
public:
    /// With `furtherSteps` the run goes on from its result, and otherwise from its checkpoint.
    explicit RunAttempt(const Run &run, int furtherSteps = 0);

    const Job &job() const { return job_; }
    /// Takes one of the worker's events, and returns those to apply to the run and store.
    std::vector<Event> take(Event event);

private:
    Job job_;
    std::vector<Event> held_; ///< Empty once the run is under way.
    int knownSteps_;
    Resumption resumption_;
    int64_t earlierPeakBytes_;
    std::vector<Provenance> earlierProvenance_;
};

} // namespace blindspot
