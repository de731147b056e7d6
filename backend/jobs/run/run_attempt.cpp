#include "jobs/run/run_attempt.h"

#include <utility>

namespace blindspot {
namespace {

bool bringsProgress(const Event &event) {
    const auto *ended = std::get_if<Ended>(&event);
    return std::holds_alternative<Step>(event) || std::holds_alternative<Trial>(event) ||
           (ended != nullptr && ended->outcome == Outcome::Finished);
}

} // namespace

RunAttempt::RunAttempt(const Run &run, int furtherSteps)
    : job_(run.jobAgain()), knownSteps_(static_cast<int>(run.steps.size())),
      resumption_{knownSteps_, std::max(run.memory.empty() ? 0 : run.memory.back().seconds,
                                        run.steps.empty() ? 0 : run.steps.back().endedAt)},
      earlierPeakBytes_(run.peakBytes()), earlierProvenance_(run.provenance) {
    job_.start = run.checkpoint;
    if (!run.ended)
        return;
    if (furtherSteps > 0 && run.result) {
        std::get<task::Attack>(job_.spec.task).continuations.push_back({knownSteps_, furtherSteps, run.result->start});
        job_.start = run.resultAsCheckpoint();
        held_ = {job_.start.value_or(Checkpoint{})};
    }
    held_.insert(held_.begin(), run.reopening(job_.spec));
}

std::vector<Event> RunAttempt::take(Event event) {
    if (!resumption_.follow(event) || (std::holds_alternative<Preview>(event) && !held_.empty()))
        return {};
    if (auto *ended = std::get_if<Ended>(&event)) {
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
