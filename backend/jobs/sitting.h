#pragma once

#include "jobs/run.h"

namespace blindspot {

/// A sentence if the run must stay as it is, although it canResume(). Otherwise empty.
std::string whyNotToResume(const Run &run);

/// One turn of a run at a worker: its first, or one that resumes or continues it.
/// A run that had ended is left as it is until the turn has brought it further, so a failed attempt costs nothing.
class Sitting {
public:
    /// With `furtherSteps` the run goes on from its result, and otherwise from its checkpoint.
    explicit Sitting(const Run &run, int furtherSteps = 0);

    const Job &job() const { return job_; }
    /// What the run, and its project, are to be given for an event of the worker's.
    std::vector<Event> take(Event event);

private:
    Job job_;
    std::vector<Event> held_; ///< Empty once the run is under way.
    int knownSteps_;
    double earlierSeconds_;
    int64_t earlierPeakBytes_;
    std::vector<Provenance> earlierProvenance_;
};

} // namespace blindspot
