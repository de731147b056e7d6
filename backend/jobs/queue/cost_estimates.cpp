#include "jobs/queue/cost_estimates.h"

#include "core/text.h"

namespace blindspot {
namespace {

std::string keyOf(const Job &job) {
    const JobSpec &spec = job.spec;
    std::string views;
    for (const std::string &camera : job.frame.cameras)
        views += spec.selection.hasWholeView(camera) ? '1' : '0';
    for (const Region &region : spec.selection.regions)
        views += region.camera + formatShape(Shape{region.x, region.y, region.width, region.height});
    for (const Mask &mask : spec.selection.masks)
        views += mask.camera + std::to_string(std::hash<std::string>()(mask.runs));
    return joined({spec.model, spec.python, formatShape(job.frame.pixels.shape()), views, spec.device, spec.host,
                   std::to_string(static_cast<int>(spec.precision)), std::to_string(spec.budgetBytes.value_or(0)),
                   spec.attack.restarts > 1 ? "restarts" : "", std::to_string(infoOf(spec.attack.method).stateImages),
                   std::to_string(static_cast<int>(spec.loss.kind)), std::to_string(spec.loss.passes),
                   spec.attack.isWorstCase() ? std::to_string(static_cast<int>(spec.attack.preset)) +
                                                   (spec.attack.norm == Norm::L2 ? "l2" : "")
                                             : "",
                   spec.isStraightThrough() ? "bpda" : "", spec.attack.stopsEarly ? "early" : "", spec.leadHead().name,
                   job.frame.sizesText(), spec.loss.against == Reference::Clean ? "" : "truth"});
}

} // namespace

const CostEstimate *CostEstimates::find(const Job &job) const {
    const auto found = known_.find(keyOf(job));
    return found != known_.end() ? &found->second : nullptr;
}

void CostEstimates::learn(const Run &run) {
    const JobSpec &spec = run.job.spec;
    if (spec.is<task::Plan>()) {
        known_[keyOf(run.job)] = {run.plan, run.breakdown, run.breakdown ? run.breakdown->stepSeconds : 0, false,
                                  run.ended.value_or(Ended{})};
    } else if (run.isAttackOnFrame() && !run.steps.empty() && spec.continuations().empty() &&
               !spec.attack.isWorstCase()) {
        known_[keyOf(run.job)] = {run.plan, run.breakdown, run.recentStepSeconds(), true};
    }
}

} // namespace blindspot
