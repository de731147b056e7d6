#pragma once

#include "jobs/run/run.h"

namespace blindspot {

/// Compares a stored run with the events of the same job, as they come.
/// With the build, the processor and the threads that made it, on the CPU, every bit must agree. Otherwise losses must
/// agree within a tolerance: one gradient near zero that changes its sign sends PGD along another path.
/// The stored perturbation must then keep to its bounds, and score what is stored.
class Verifier {
public:
    /// Of the stored loss. The tighter one is for float32 on the CPU, where no update has amplified a difference.
    static constexpr double DefaultTolerance = 0.15;
    static constexpr double OnePassTolerance = 0.001;

    /// With a tolerance, bits are never demanded.
    Verifier(Run stored, std::optional<double> tolerance);

    void take(const Event &event);

    bool hasDiffered() const { return !difference_.empty(); }
    /// Counts from 1. Nothing if it was the clean prediction or the result that differed first.
    std::optional<int> differingStep() const { return differingStep_; }
    /// Zero where bits are demanded.
    double tolerance() const { return demandsBits_ ? 0 : tolerance_; }
    bool isIdenticalSoFar() const { return isIdentical_; }
    /// A sentence, once the job has finished or something has differed.
    std::string verdict(RunId id) const;

private:
    void compare(const std::string &place, const Prediction &stored, const Prediction &again, double tolerance);
    void requireSame(bool isSame, const std::string &place, const std::string &what);
    void stopDemandingBits(const std::string &reason);
    void compareStep(const Step &again);
    void compareTrial(const Trial &again);
    void compareActivations(const Activations &stored, const Activations &again);
    void compareProvenance(const Provenance &now);
    void compareTransfers(const std::vector<CurvePoint> &stored, const std::vector<CurvePoint> &again);
    void compareResult(const Result &stored, const Result &again);
    void audit(const Prediction &stored, const Prediction &scored);
    double onePassTolerance() const;

    Run stored_;
    double tolerance_;
    bool demandsBits_;
    bool isOnCpu_ = true;
    std::string whyNotBits_;
    bool isIdentical_ = true;
    double largestDeviation_ = 0;
    std::optional<int> differingStep_;
    std::string difference_;
};

} // namespace blindspot
