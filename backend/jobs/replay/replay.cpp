#include "jobs/replay/replay.h"

#include "core/errors.h"

namespace blindspot {
namespace {

/// The run's job, cut off after `steps`. Its result is taken from the random start `start`.
Job jobUpTo(const Run &stored, int steps, int start, Purpose purpose) {
    Job job = stored.jobAgain();
    job.purpose = purpose;
    if ((!stored.isAttack() && !job.spec.isOnDataSet()) || (purpose == Purpose::Verify && stored.hasFinished()))
        return job;
    if (job.spec.isOnDataSet()) {
        job.stepLimit = steps;
        return job;
    }
    std::vector<Continuation> &more = std::get<task::Attack>(job.spec.task).continuations;
    std::erase_if(more, [&](const Continuation &later) { return later.firstStep >= steps; });
    if (!more.empty())
        more.back().steps = steps - more.back().firstStep;
    more.push_back({steps, 0, start});
    return job;
}

} // namespace

Replay Replay::toVerify(const Run &stored, std::optional<double> tolerance) {
    const auto steps = static_cast<int>(stored.steps.size());
    Job job = jobUpTo(stored, steps, stored.result ? stored.result->start : 0, Purpose::Verify);
    if (stored.result && stored.result->prediction)
        job.audited = stored.resultAsCheckpoint();
    job.tracesActivations = stored.activations && job.audited;
    std::ranges::transform(stored.trials, std::back_inserter(job.repeatedTrials), &Trial::amount);
    return {{job}, {stored, tolerance}};
}

Replay Replay::toTrace(const Run &stored) {
    Job job = stored.jobAgain();
    job.purpose = Purpose::Trace;
    job.isTiled = false;
    job.spec.transfers.clear();
    job.audited = stored.resultAsCheckpoint();
    if (!job.audited)
        throw BadInput("Only the result of an attack on one frame can be followed through the model.");
    return {{job}, {Run(), {}}};
}

Replay Replay::toRebuild(const Run &stored, int steps, const std::optional<Checkpoint> &known) {
    if (stored.job.spec.isOnDataSet())
        throw BadInput("The steps of a run on a data set cannot be rebuilt; attack the one frame instead.");
    if (stored.job.spec.attack.isWorstCase())
        throw BadInput("A step of the worst case is a whole attack, so it has no one gradient to rebuild.");
    if (!stored.isAttack() || steps < 1 || steps > std::ssize(stored.steps))
        throw BadInput("There is no step " + std::to_string(steps) + " to rebuild; the run has taken " +
                       std::to_string(stored.isAttack() ? stored.steps.size() : 0) + " steps of an attack.");
    const JobSpec &spec = stored.job.spec;
    const int start = (steps - 1) / spec.attack.steps;
    Run run{jobUpTo(stored, steps, start, Purpose::Rebuild)};

    // A checkpoint from before this start or continuation may lack the best of the starts before it.
    const bool isInOwnStart = steps <= spec.ownStepCount();
    const int began = isInOwnStart ? start * spec.attack.steps : (run.job.spec.continuations().end() - 2)->firstStep;
    const bool standsAlone = isInOwnStart && stored.steps[static_cast<size_t>(began)].finishedViews == 0;
    Checkpoint nearest{.steps = standsAlone ? began : 0};
    for (const std::optional<Checkpoint> &other : {stored.checkpoint, known}) {
        if (other && other->steps > std::max(began, nearest.steps) && other->steps < steps)
            nearest = *other;
    }
    run.steps.assign(stored.steps.begin(), stored.steps.begin() + nearest.steps);
    run.job.start = nearest;

    Run stepsAlone = stored;
    stepsAlone.result.reset();
    stepsAlone.rounded.reset();
    return {std::move(run), {std::move(stepsAlone), {}}};
}

bool Replay::take(const Event &event) {
    const bool hadDiffered = verifier_.hasDiffered();
    verifier_.take(event);
    run_.apply(event);
    if (const auto *checkpoint = std::get_if<Checkpoint>(&event))
        checkpoint_ = *checkpoint;
    if (const auto *part = std::get_if<ViewGradient>(&event)) {
        if (!gradient_)
            gradient_ = std::make_shared<std::vector<float>>(run_.job.frame.pixels.elements().size());
        const std::span<const float> values = part->values.elements();
        const std::vector<std::string> &cameras = run_.job.frame.cameras;
        const auto camera = std::ranges::find(cameras, part->camera);
        if (values.size() * cameras.size() == gradient_->size() && camera != cameras.end())
            std::ranges::copy(values, gradient_->begin() + (camera - cameras.begin()) * std::ssize(values));
    }
    return !isRebuilding() && !hadDiffered && verifier_.hasDiffered();
}

std::optional<RebuiltStep> Replay::rebuilt() const {
    if (!run_.result || !gradient_ || run_.steps.empty())
        return {};
    const Array<float> gradient(run_.result->values.shape(),
                                std::shared_ptr<const float>(gradient_, gradient_->data()));
    return RebuiltStep{run_.steps.back(), gradient, *run_.result, run_.rounded, checkpoint_};
}

} // namespace blindspot
