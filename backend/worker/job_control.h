#pragma once

#include "protocol/channel.h"

namespace blindspot {

/// Obeys Cancel, Pause and SIGTERM between operators, and keeps the job's clock.
class JobControl {
public:
    /// From now on SIGTERM is noted, and no longer ends the process.
    explicit JobControl(Channel &channel);

    /// Waits for the next job. Nothing if the worker should end.
    std::optional<Job> nextJob();
    /// Throws Cancelled if the job is to stop, and does not return while it is paused.
    void check(Phase next);
    /// These ask for a tensor of the job's checkpoint, a frame of its scene, or more of a shared sweep, and wait.
    /// They throw as check() does.
    RealArray fetch(const FetchTensor &tensor);
    FetchedFrame fetchFrame(const FetchFrame &wanted);
    Claimed claim();
    /// After Cancelled: whether it was SIGTERM alone that stopped the job.
    bool wasStoppedFromOutside();

    /// These may be called from any thread.
    Phase phase() const { return phase_; }
    bool isPaused() const { return isPaused_; }
    /// Since the job began, less its pauses.
    double seconds() const;

private:
    template <class Answer> Answer ask(const Query &query);
    void obey(const std::optional<Request> &request);
    bool mustStop() const;

    Channel &channel_;
    bool isCancelled_ = false;
    std::atomic<bool> isPaused_ = false;
    std::atomic<Phase> phase_ = Phase::Other;
    std::atomic<double> origin_ = 0;
};

} // namespace blindspot
