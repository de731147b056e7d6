#include "jobs/workers/sweep_collator.h"

#include "core/sha256.h"
#include "core/text.h"
#include "protocol/checkpoint_pace.h"
#include "protocol/verdicts.h"

#include <utility>

namespace blindspot {

SweepCollator::SweepCollator(const Job &job, size_t laneCount)
    : spec_(job.spec), frames_(*job.spec.dataSet()), stepCount_(job.stepCount()),
      keepsCheckpoints_(job.purpose == Purpose::Keep), model_(job.spec.model), state_(job.start.value_or(Checkpoint{})),
      unclaimed_(state_.steps), lanes_(laneCount) {
    const std::span<const double> epsList = job.spec.epsList();
    stepsPerFrame_ = static_cast<int>(epsList.size());
    state_.curve = curveOver(epsList, std::move(state_.curve));
}

Job SweepCollator::laneJob(Job job) {
    job.claimsFrames = true;
    job.purpose = Purpose::Verify;
    job.start.reset();
    return job;
}

Claimed SweepCollator::claim(size_t lane) {
    Claimed &own = lanes_.at(lane).unfinished;
    if (own.firstStep >= own.endStep) {
        const bool isLeft = unclaimed_ < stepCount_;
        own = {unclaimed_, isLeft
                               ? std::min(frames_.pieceAt(unclaimed_ / stepsPerFrame_).end * stepsPerFrame_, stepCount_)
                               : unclaimed_};
        unclaimed_ = own.endStep;
    }
    return own;
}

std::vector<Event> SweepCollator::take(size_t lane, const Event &event) {
    Lane &from = lanes_.at(lane);
    if (const auto *step = std::get_if<Step>(&event)) {
        from.unfinished.firstStep = step->index + 1;
        early_[step->index] = *step;
    } else if (const auto *plan = std::get_if<Planned>(&event)) {
        takePlan(from, *plan);
    } else if (const auto *warning = std::get_if<Warning>(&event)) {
        if (warning->code != skippedFrameWarning({}).code) // It is to name the first frame, not the first to come.
            warn(*warning);
    } else if (const auto *ended = std::get_if<Ended>(&event)) {
        from.ended = *ended;
    } else if (const auto *made = std::get_if<Provenance>(&event)) {
        takeProvenance(*made);
    } else if ((lane == 0 && !std::holds_alternative<Result>(event)) || std::holds_alternative<Note>(event)) {
        ready_.push_back(event);
    }
    if (hasBegun_)
        passOnStepsInOrder();
    if (std::ranges::all_of(lanes_, [](const Lane &each) { return each.ended.has_value(); }))
        finish();
    else if (!hasBegun_)
        return {};
    return std::exchange(ready_, {});
}

/// A worker says this before it plans, so a sweep with two models never begins.
void SweepCollator::takeProvenance(const Provenance &made) {
    if (modelSha256_.empty())
        modelSha256_ = made.modelSha256;
    if (made.modelSha256 != modelSha256_)
        twoModelsText_ = changedModelText(model_, made.modelSha256, modelSha256_);
    ready_.emplace_back(made);
}

void SweepCollator::takePlan(Lane &lane, const Planned &plan) {
    if (hasTwoModels())
        return;
    lane.plan = plan;
    Planned whole = lanes_.front().plan.value_or(plan);
    std::vector<std::string> devices;
    for (const Lane &each : lanes_) {
        if (!each.plan)
            return;
        devices.push_back(each.plan->device);
        whole.peakBytes = std::max(whole.peakBytes, each.plan->peakBytes);
        whole.budgetBytes = std::max(whole.budgetBytes, each.plan->budgetBytes);
    }
    whole.device = joined(devices, ",");
    ready_.insert(std::exchange(hasBegun_, true) ? ready_.end() : ready_.begin(), whole);
}

void SweepCollator::warn(const Warning &warning) {
    if (std::ranges::count(warned_, warning) == 0)
        ready_.emplace_back(warned_.emplace_back(warning));
}

void SweepCollator::passOnStepsInOrder() {
    while (auto next = early_.extract(state_.steps)) {
        Step &step = next.mapped();
        if (std::optional<FrameScore> &scored = step.scored) {
            state_.curve[static_cast<size_t>(step.index % stepsPerFrame_)] +=
                std::exchange(scored->tallies, scored->tallies.totals());
            if (!scored->problem.empty() && firstProblem_.empty()) {
                firstProblem_ = scored->problem;
                warn(skippedFrameWarning(*scored));
            }
        }
        step.endedAt = lastEndedAt_ = std::max(lastEndedAt_, step.endedAt);
        ++state_.steps;
        ready_.emplace_back(std::move(step));
    }
    if (keepsCheckpoints_ && lastEndedAt_ - checkpointedAt_ >= secondsBetweenCheckpoints(0, state_.curve)) {
        checkpointedAt_ = lastEndedAt_;
        ready_.emplace_back(state_);
    }
}

/// The others are cancelled when one fails, so a failure says more than their ends.
Ended SweepCollator::outcome() const {
    Ended whole{hasTwoModels() ? Outcome::BadInput : Outcome::Finished, twoModelsText_};
    int64_t peakBytes = 0;
    for (const Lane &lane : lanes_) {
        const Ended ended = lane.ended.value_or(Ended{});
        peakBytes = std::max(peakBytes, ended.peakBytes);
        if (ended.outcome != Outcome::Finished && whole.message.empty())
            whole = ended;
    }
    const bool hasNoFrame =
        state_.curve.front().clean.frames() == 0 && !firstProblem_.empty() && frames_.shardCount == 0;
    if (whole.outcome == Outcome::Finished && hasNoFrame)
        whole = {Outcome::BadInput, noUsableFrameText(firstProblem_)};
    whole.peakBytes = peakBytes;
    return whole;
}

void SweepCollator::finish() {
    const Ended ended = outcome();
    const bool isWhole = ended.outcome == Outcome::Finished;
    if (isWhole && frames_.shardCount == 0)
        compareWithNoise(spec_, state_.curve.back(), [this](const Event &verdict) { ready_.push_back(verdict); });
    if (!isWhole && hasBegun_ && keepsCheckpoints_)
        ready_.emplace_back(state_);
    if (isWhole || (ended.outcome == Outcome::Cancelled && hasBegun_ && keepsCheckpoints_))
        ready_.emplace_back(Result{.curve = state_.curve});
    ready_.emplace_back(ended);
}

} // namespace blindspot
