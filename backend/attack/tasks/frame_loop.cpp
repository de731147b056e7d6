#include "attack/tasks/frame_loop.h"

#include "attack/model/loaded_model.h"
#include "core/errors.h"
#include "protocol/verdicts.h"

namespace blindspot {

namespace {

void keepBoxes(const Prediction &result, FrameScore &frame) {
    const auto other = std::ranges::find_if(result.otherHeads, &Prediction::isOfBoxes3d);
    const Prediction &head = result.isOfBoxes3d() || other == result.otherHeads.end() ? result : *other;
    frame.boxes3d = head.boxes3d;
    frame.toWorld = head.toWorld;
}

} // namespace

FrameLoop::FrameLoop(const JobContext &context)
    : state(context.job.start.value_or(Checkpoint{})), history(forHistory_), context_(context), forHistory_(context),
      checkpoints_(context), model_(context.job.spec.model, context.job.modelSha256), hasUsedFrame_(state.steps > 0),
      shareBytes_(context.budgetBytes()) {
    forHistory_.report = [this](const Event &event) { passOnOnce(event); };
    for (const Warning &warning : context.model.warnings())
        reportedCodes_.insert(warning.code);
}

void FrameLoop::run(const NamedTensors &tensors, const std::function<void(Step &)> &takeStep,
                    const std::function<void(bool)> &finish) {
    if (context_.job.start)
        checkpoints_.restore(tensors);
    try {
        while (findNextStep()) {
            const double start = context_.seconds();
            Step step{.index = state.steps, .prediction = {.loss = NAN}};
            takeStep(step);
            step.endedAt = context_.seconds();
            step.seconds = step.endedAt - start;
            ++state.steps;
            context_.report(step);
            if (checkpoints_.isDue(state, tensors))
                checkpoints_.send(state, tensors);
        }
        requireSomeFrame();
        fetched_ = {};
        finish(/*isWhole=*/true);
    } catch (const Cancelled &) {
        if (context_.job.purpose == Purpose::Keep) {
            checkpoints_.send(state, tensors);
            finish(/*isWhole=*/false);
        }
        throw;
    }
}

bool FrameLoop::findNextStep() {
    if (!context_.job.claimsFrames)
        return state.steps < context_.job.stepCount();
    if (state.steps >= claimed_.endStep) {
        claimed_ = context_.claim();
        state.steps = claimed_.firstStep;
    }
    return state.steps < claimed_.endStep;
}

void FrameLoop::requireSomeFrame() const {
    const Job &job = context_.job;
    const bool isPart = job.claimsFrames || job.spec.dataSet()->shardCount > 0;
    if (!hasUsedFrame_ && !firstProblem_.empty() && !isPart)
        throw BadInput(noUsableFrameText(firstProblem_));
}

void FrameLoop::passOnOnce(const Event &event) {
    const auto *warning = std::get_if<Warning>(&event);
    const auto *note = std::get_if<Note>(&event);
    if ((warning != nullptr && reportedCodes_.insert(warning->code).second) ||
        (note != nullptr && reportedCodes_.insert(note->code).second))
        context_.report(event);
}

void FrameLoop::withObjective(Job job, const SharedPast &past, int inputCopies, const EventSink &report,
                              const Visit &work) {
    job.purpose = Purpose::Score;
    job.given = context_.job.given;
    // Asked again, what is free would be less what the other workers have taken of their shares.
    if (context_.job.workerCount > 1)
        job.spec.budgetBytes = shareBytes_;
    const JobContext inner{.job = job,
                           .device = context_.device,
                           .model = context_.model,
                           .report = report,
                           .seconds = context_.seconds,
                           .past = past};
    model_.check();
    Objective objective(inner, {.precision = job.spec.precision, .followsOtherFrames = true}, inputCopies);
    model_.check();
    work(inner, objective);
}

/// The model loaded for the job's own frame at the start. If it no longer does, the model is at fault.
void FrameLoop::requireModelToLoad() try {
    withObjective(
        {context_.job.spec, context_.job.frame}, nullptr, 1, [](const Event &) {},
        [](const JobContext &, Objective &) {});
} catch (const BadInput &problem) {
    throw std::runtime_error(std::string(problem.what()) + " The run can go on once its model loads again.");
}

void FrameLoop::visit(const Job &job, SceneHistory &drive, int inputCopies, const Visit &work) {
    const EventSink report = [this](const Event &event) { passOnOnce(event); };
    bool wasLoaded = false;
    const Visit prepareAndWork = [&](const JobContext &inner, Objective &objective) {
        wasLoaded = true;
        objective.model().prepare();
        work(inner, objective);
    };
    try {
        withObjective(job, drive.before(job.spec.frame, job.frame), inputCopies, report, prepareAndWork);
    } catch (const BadInput &) {
        if (wasLoaded)
            throw;
        // A failing disk or memory looks like a refused frame. Try again: a real refusal repeats.
        requireModelToLoad();
        withObjective(job, drive.before(job.spec.frame, job.frame), inputCopies, report, prepareAndWork);
    }
}

void FrameLoop::visitShownFrame(const Visit &work) { visit({context_.job.spec, context_.job.frame}, history, 1, work); }

void FrameLoop::scoreShownFrame(Result &result,
                                const std::function<AttackScores(const JobContext &, Objective &)> &score) try {
    visitShownFrame([&](const JobContext &one, Objective &objective) {
        const AttackScores scores = score(one, objective);
        context_.report(CleanPass{scores.clean.prediction});
        context_.report(NoisePass{scores.noise.prediction.withoutPictures()});
        result.prediction = scores.attacked.prediction;
    });
} catch (const BadInput &) { // NOLINT(bugprone-empty-catch): the result stands without it.
}

FrameScore FrameLoop::visit(int frame, const AttackSettings &attack, int inputCopies, const Visit &work,
                            SceneHistory *drive) {
    if (fetched_.first != frame) {
        fetched_ = {-1, {}};
        fetched_ = {frame, context_.fetchFrame({frame})};
    }
    if (fetched_.second.isSceneLost)
        throw std::runtime_error(fetched_.second.problem);
    FrameScore score{frame, fetched_.second.frame.name, attack.eps, fetched_.second.problem};
    Job job{context_.job.spec, fetched_.second.frame};
    job.spec.frame = frame;
    job.spec.attack = attack;
    if (job.spec.is<task::Sweep>())
        job.spec.task = task::Attack{};
    try {
        if (score.problem.empty())
            visit(job, drive != nullptr ? *drive : history, inputCopies, work);
    } catch (const BadDataSet &fault) {
        throw BadInput("Frame " + std::to_string(frame) + ", " + score.name + ": " + fault.what());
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

CurvePoint recordFrame(Step &step, FrameScore frame, const std::optional<AttackScores> &scores) {
    CurvePoint counted{frame.eps};
    if (scores) {
        counted.afterwards.resize(static_cast<size_t>(frame.sinceAttack), {frame.eps});
        (counted.afterwards.empty() ? counted : counted.afterwards.back()) = scores->tallies(frame.eps);
        keepBoxes(scores->attacked.prediction, frame);
        frame.clean = scores->clean.prediction.withoutArrays();
        frame.noise = scores->noise.prediction.withoutArrays();
        frame.tallies = counted.totals();
        step.prediction = scores->attacked.prediction.withoutArrays();
    }
    step.scored = std::move(frame);
    return counted;
}

} // namespace blindspot
