#include "jobs/sitting.h"

#include <utility>

namespace blindspot {
namespace {

bool bringsProgress(const Event &event) {
    const auto *ended = std::get_if<Ended>(&event);
    return std::holds_alternative<Step>(event) || (ended != nullptr && ended->outcome == Outcome::Finished);
}

} // namespace

std::string whyNotToResume(const Run &run) {
    const auto hasOtherRules = [](const Provenance &made) { return made.rules != CurrentRules; };
    if (!run.job.spec.dataSet || std::ranges::none_of(run.provenance, hasOtherRules))
        return {};
    return "It was begun with a release of Blindspot that computes other figures, which must not be summed with this "
           "one's. Its steps are kept; finish it with that release, or start it again ('export --command' says how).";
}

Sitting::Sitting(const Run &run, int furtherSteps)
    : job_{.spec = run.job.spec,
           .frame = run.job.frame,
           .start = run.checkpoint,
           .modelSha256 = run.modelSha256(),
           .given = run.job.given},
      knownSteps_(static_cast<int>(run.steps.size())),
      earlierSeconds_(std::max(run.memory.empty() ? 0 : run.memory.back().seconds,
                               run.steps.empty() ? 0 : run.steps.back().endedAt)),
      earlierPeakBytes_(run.peakBytes()), earlierProvenance_(run.provenance) {
    if (!run.ended)
        return;
    if (furtherSteps > 0 && run.result) {
        job_.spec.continuations.push_back({knownSteps_, furtherSteps, run.result->start});
        job_.start = run.resultAsCheckpoint();
        held_ = {job_.start.value_or(Checkpoint{})};
    }
    held_.insert(held_.begin(), run.reopening(job_.spec));
}

std::vector<Event> Sitting::take(Event event) {
    if (auto *step = std::get_if<Step>(&event)) {
        if (step->index < knownSteps_) // It lies between the checkpoint and the last stored step.
            return {};
        step->endedAt += earlierSeconds_;
    } else if (auto *sample = std::get_if<MemorySample>(&event)) {
        sample->seconds += earlierSeconds_;
    } else if (auto *ended = std::get_if<Ended>(&event)) {
        ended->peakBytes = std::max(ended->peakBytes, earlierPeakBytes_);
    } else if (const auto *now = std::get_if<Provenance>(&event); now != nullptr && knownSteps_ > 0 &&
                                                                  !earlierProvenance_.empty() &&
                                                                  std::ranges::count(earlierProvenance_, *now) == 0) {
        held_.emplace_back(
            Warning{"resumed-elsewhere",
                    "After step " + std::to_string(knownSteps_) +
                        " the run went on with another build, processor, device or number of threads, so it "
                        "may differ from an unbroken run."});
    } else if (std::holds_alternative<Checkpoint>(event)) {
        std::erase_if(held_, [](const Event &earlier) { return std::holds_alternative<Checkpoint>(earlier); });
    }
    const bool isUnderWay = held_.empty() || bringsProgress(event);
    held_.push_back(std::move(event));
    return isUnderWay ? std::exchange(held_, {}) : std::vector<Event>();
}

} // namespace blindspot
