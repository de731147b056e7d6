#include "attack/data_set/walk.h"

#include "core/errors.h"
#include "protocol/verdicts.h"

namespace blindspot {

Walk::Walk(const JobContext &context)
    : state(context.job.start.value_or(Checkpoint{})), context_(context), checkpoints_(context),
      model_(context.job.spec.model, context.job.modelSha256), hasUsedFrame_(state.steps > 0),
      shareBytes_(context.budgetBytes()) {
    for (const Warning &warning : context.model.warnings())
        reportedCodes_.insert(warning.code);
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

void Walk::passOnOnce(const Event &event) {
    const auto *warning = std::get_if<Warning>(&event);
    const auto *note = std::get_if<Note>(&event);
    if ((warning != nullptr && reportedCodes_.insert(warning->code).second) ||
        (note != nullptr && reportedCodes_.insert(note->code).second))
        context_.report(event);
}

void Walk::withVictim(Job job, int inputCopies, const EventSink &report, const Visit &work) {
    job.spec.continuations.clear();
    job.purpose = Purpose::Score;
    job.given = context_.job.given;
    if (context_.job.workerCount >
        1) // Asked again, what is free would be less what the others have taken of their shares.
        job.spec.budgetBytes = shareBytes_;
    const JobContext inner{job, context_.device, context_.model, report, context_.seconds};
    model_.check();
    Victim victim(inner, {.precision = job.spec.precision, .inputCopies = inputCopies, .followsOtherFrames = true});
    model_.check();
    work(inner, victim);
}

/// The job began with its own frame, so if that is refused now, no frame is to blame.
void Walk::requireModelToLoad() try {
    withVictim({context_.job.spec, context_.job.frame}, 1, [](const Event &) {}, [](const JobContext &, Victim &) {});
} catch (const BadInput &problem) {
    throw std::runtime_error(std::string(problem.what()) + " The run can go on once its model loads again.");
}

void Walk::visit(const Job &job, int inputCopies, const Visit &work) {
    const EventSink report = [this](const Event &event) { passOnOnce(event); };
    bool wasLoaded = false;
    const Visit prepareAndWork = [&](const JobContext &inner, Victim &victim) {
        wasLoaded = true;
        victim.prepare();
        work(inner, victim);
    };
    try {
        withVictim(job, inputCopies, report, prepareAndWork);
    } catch (const BadInput &) {
        if (wasLoaded)
            throw;
        // A disk or memory that fails while the model loads looks like a refusal. The frame's own comes again.
        requireModelToLoad();
        withVictim(job, inputCopies, report, prepareAndWork);
    }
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
            visit(job, inputCopies, work);
    } catch (const BadInput &refusal) {
        score.problem = refusal.what();
    }
    hasUsedFrame_ = hasUsedFrame_ || score.problem.empty();
    if (!score.problem.empty() && firstProblem_.empty()) {
        firstProblem_ = score.problem;
        passOnOnce(skippedFrameWarning(score));
    }
    return score;
}

} // namespace blindspot
