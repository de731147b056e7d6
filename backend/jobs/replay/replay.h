#pragma once

#include "jobs/replay/verifier.h"

namespace blindspot {

/// A step at full resolution.
struct RebuiltStep {
    Step step;
    Array<float> gradient; ///< That the step followed, as [views, 3, height, width].
    Result result;         ///< The perturbation after the step, and what the model makes of it.
    std::optional<Prediction> rounded;
    std::optional<Checkpoint> checkpoint; ///< For a later step to be rebuilt from.
};

/// Computes a stored run again, as far as its steps go or up to one of them, and compares as it goes.
class Replay {
public:
    static Replay toVerify(const Run &stored, std::optional<double> tolerance = {});
    /// `steps` counts from 1. It starts from the nearest of the step's own start, the run's checkpoint and `known`.
    static Replay toRebuild(const Run &stored, int steps, const std::optional<Checkpoint> &known = {});

    /// Takes no step, and reports the Activations of the run's result. Throws BadInput if it has none.
    static Replay toTrace(const Run &stored);

    /// Returns true if there is no need to go on.
    bool take(const Event &event);

    /// With the job to give a worker.
    const Run &run() const { return run_; }
    const Verifier &verifier() const { return verifier_; }
    bool isRebuilding() const { return run_.job.purpose == Purpose::Rebuild; }
    bool isTracing() const { return run_.job.purpose == Purpose::Trace; }
    /// Nothing unless it was to rebuild a step, and has.
    std::optional<RebuiltStep> rebuilt() const;

private:
    Replay(Run run, Verifier verifier) : run_(std::move(run)), verifier_(std::move(verifier)) {}

    Run run_;
    Verifier verifier_;
    std::optional<Checkpoint> checkpoint_;
    std::shared_ptr<std::vector<float>> gradient_;
};

} // namespace blindspot
