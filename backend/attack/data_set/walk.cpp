#include "attack/data_set/walk.h"

#include "core/errors.h"
#include "protocol/verdicts.h"

namespace blindspot {

Walk::Walk(const JobContext &context)
    : state(context.job.start.value_or(Checkpoint{})), context_(context), checkpoints_(context),
      hasUsedFrame_(state.steps > 0), shareBytes_(context.budgetBytes()) {
    for (const Warning &warning : context.model.warnings())
        warned_.insert(warning.code);
}

void Walk::run(const Tensors &parts, const std::function<void(Step &)> &takeStep,
               const std::function<void(bool)> &finish) {
    if (std::exchange(state.hasPixels, true))
        checkpoints_.restore(parts);
    try {
        while (findNextStep()) {
            const double start = context_.seconds();
            Step step{.index = state.steps, .prediction = {.loss = NAN, .changedShare = NAN}};
            takeStep(step);
            step.endedAt = context_.seconds();
            step.seconds = step.endedAt - start;
            ++state.steps;
            context_.report(step);
            if (checkpoints_.isDue(parts))
                checkpoints_.send(state, parts);
        }
        requireSomeFrame();
        fetched_ = {};
        finish(/*isWhole=*/true);
    } catch (const Cancelled &) {
        if (context_.job.purpose == Purpose::Keep) {
            checkpoints_.send(state, parts);
            finish(/*isWhole=*/false);
        }
        throw;
    }
}

bool Walk::findNextStep() {
    if (!context_.job.claimsFrames)
        return state.steps < context_.job.spec.stepCount();
    if (state.steps >= claimed_.endStep) {
        claimed_ = context_.claim();
        state.steps = claimed_.firstStep;
    }
    return state.steps < claimed_.endStep;
}

void Walk::requireSomeFrame() const {
    const Job &job = context_.job;
    const bool isPart = job.claimsFrames || (job.spec.dataSet && job.spec.dataSet->shardCount > 0);
    if (!hasUsedFrame_ && !firstProblem_.empty() && !isPart)
        throw BadInput(noUsableFrameText(firstProblem_));
}

void Walk::warnOnce(const Warning &warning) {
    if (warned_.insert(warning.code).second)
        context_.report(warning);
}

void Walk::visit(Job job, int inputCopies, const Visit &work) {
    job.spec.continuations.clear();
    job.purpose = Purpose::Score;
    job.given = context_.job.given;
    if (context_.job.workerCount >
        1) // Asked again, what is free would be less what the others have taken of their shares.
        job.spec.budgetBytes = shareBytes_;
    const auto passOnWarnings = [this](const Event &event) {
        if (const auto *warning = std::get_if<Warning>(&event))
            warnOnce(*warning);
    };
    const JobContext inner{job, context_.device, context_.model, passOnWarnings, context_.seconds};
    Victim victim(inner, {.precision = job.spec.precision, .inputCopies = inputCopies, .followsOtherFrames = true});
    victim.prepare();
    work(inner, victim);
}

void Walk::visitShownFrame(const Visit &work) { visit({context_.job.spec, context_.job.frame}, 1, work); }

FrameScore Walk::visit(int frame, const AttackSettings &attack, int inputCopies, const Visit &work) {
    if (fetched_.first != frame) {
        fetched_ = {-1, {}};
        fetched_ = {frame, context_.fetchFrame(frame)};
    }
    if (fetched_.second.isSceneLost)
        throw std::runtime_error(fetched_.second.problem);
    FrameScore score{frame, fetched_.second.frame.name, attack.eps, fetched_.second.problem};
    Job job{context_.job.spec, fetched_.second.frame};
    job.spec.frame = frame;
    job.spec.attack = attack;
    if (job.spec.task == Task::Sweep) {
        job.spec.task = Task::Attack;
        job.spec.dataSet.reset();
    }
    try {
        if (score.problem.empty())
            visit(std::move(job), inputCopies, work);
    } catch (const BadInput &refusal) {
        score.problem = refusal.what();
    }
    hasUsedFrame_ = hasUsedFrame_ || score.problem.empty();
    if (!score.problem.empty() && firstProblem_.empty()) {
        firstProblem_ = score.problem;
        warnOnce(skippedFrameWarning(score));
    }
    return score;
}

} // namespace blindspot
