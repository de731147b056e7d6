#pragma once

#include "jobs/run/run.h"

#include <map>

namespace blindspot {

struct CostEstimate {
    std::optional<Planned> plan;
    std::optional<Breakdown> breakdown;
    double stepSeconds = 0;
    bool isStepMeasured = false;
    Ended refusal; ///< Why there is no plan.
};

/// What plans and runs have shown about the cost of jobs, found again by the settings that decide it.
class CostEstimates {
public:
    const CostEstimate *find(const Job &job) const;
    /// From a plan that has ended, or a run that has taken steps.
    void learn(const Run &run);
    void clear() { known_.clear(); }

private:
    std::map<std::string, CostEstimate> known_;
};

} // namespace blindspot
