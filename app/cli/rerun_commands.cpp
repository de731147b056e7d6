#include "cli/batch.h"
#include "cli/commands.h"
#include "cli/outcome.h"
#include "cli/run_json.h"
#include "cli/terminal_indexing.h"
#include "cli/terminal_job.h"
#include "core/errors.h"
#include "core/text.h"
#include "jobs/options/restart.h"
#include "jobs/replay/frame_attack.h"
#include "jobs/replay/replay.h"
#include "jobs/run/run_attempt.h"
#include "jobs/wording/run_text.h"
#include "jobs/wording/search_text.h"
#include "jobs/wording/worst_frames.h"
#include "project/exports.h"
#include "project/output_file.h"
#include "project/run_recorder.h"

#include <iostream>

// The commands that give stored runs to a worker again.
namespace blindspot {
namespace {

/// `id` and `run` become those of the new run, once that has a plan.
Ended restart(const std::shared_ptr<Project> &project, RunId &id, Run &run) try {
    const RunId old = id;
    Run anew = restarted(run);
    RunRecorder recorder(project, anew);
    runInTerminal(anew, [&](const Event &event) {
        recorder.record({event});
        if (id == old && recorder.id() != 0) {
            id = recorder.id();
            project->addEvents(old, {restartNote(id)});
            std::cerr << "Run " << old << ": " << restartNote(id).message << '\n';
        }
    });
    if (id != old)
        run = anew;
    return anew.ended.value_or(Ended{});
} catch (const BadInput &refusal) {
    return {Outcome::BadInput, refusal.what()};
}

Ended resume(const std::shared_ptr<Project> &project, RunId id, Run &run) {
    std::cerr << "Resuming run " << id << " after " << run.steps.size() << " of " << run.job.spec.stepCount()
              << " steps.\n";
    RunAttempt attempt(run);
    RunRecorder recorder(project, id);
    return runInTerminal(attempt.job(), run, [&](const Event &event) {
        const std::vector<Event> taken = attempt.take(event);
        for (const Event &one : taken) {
            run.apply(one);
            if (std::holds_alternative<Reopened>(one)) // By now its model has proved to be the right one.
                project->relabel(id, run);
        }
        recorder.record(taken);
        return false;
    });
}

/// A difference is a failure, whatever became of the job after it.
Ended runReplay(RunId id, Replay &replay) {
    const Ended ended =
        runInTerminal(replay.run().job, replay.run(), [&](const Event &event) { return replay.take(event); });
    return replay.verifier().hasDiffered() ? Ended{Outcome::Failed, replay.verifier().verdict(id)} : ended;
}

Json verdictJson(RunId id, const Verifier &verifier) {
    Json object{{"run", id},
                {"agrees", !verifier.hasDiffered()},
                {"bit_identical", verifier.isIdenticalSoFar()},
                {"tolerance", verifier.tolerance()},
                {"verdict", verifier.verdict(id)}};
    if (const std::optional<int> step = verifier.differingStep())
        object["first_differing_step"] = *step;
    return object;
}

int verify(const Project &project, const Arguments &arguments) {
    Batch batch(project, arguments, [](const Run &run) { return !run.steps.empty(); });
    if (batch.wanted.empty() && batch.ended.message.empty())
        throw BadInput("The project " + inQuotes(arguments.project) + " has no run with a step to verify.");
    Json verdicts = Json::array();
    batch.forEach([&](RunId id, const Run &run) {
        Replay replay = Replay::toVerify(run, arguments.tolerance);
        const Ended ended = runReplay(id, replay);
        if (ended.outcome == Outcome::Finished || replay.verifier().hasDiffered())
            verdicts.push_back(verdictJson(id, replay.verifier()));
        if (ended.outcome == Outcome::Finished && !arguments.json)
            std::cout << replay.verifier().verdict(id) << '\n';
        return ended;
    });
    return reportRun(arguments, {.ended = batch.ended}, "",
                     {{"verified", batch.ended.outcome == Outcome::Finished}, {"runs", verdicts}});
}

int rebuild(const Project &project, const Arguments &arguments) {
    Batch batch(project, arguments, arguments.run != 0 ? &Run::isAttack : &Run::isAttackOnFrame);
    if (batch.wanted.empty())
        throw BadInput("The project " + inQuotes(arguments.project) + " has no attack to rebuild a step of.");
    batch.wanted = {batch.wanted.back()};
    batch.ended = {Outcome::Finished};
    std::optional<Replay> replay;
    batch.forEach([&](RunId id, const Run &run) {
        replay = Replay::toRebuild(run, arguments.step);
        if (!arguments.gradient.empty())
            requireOutputPlace(arguments.gradient);
        if (!arguments.images.empty())
            prepareImageFolder(run.job, arguments.images);
        return runReplay(id, *replay);
    });
    const std::optional<RebuiltStep> rebuilt = replay ? replay->rebuilt() : std::nullopt;
    if (batch.ended.outcome != Outcome::Finished || !replay || !rebuilt)
        return reportFailure(arguments, batch.ended);
    if (!arguments.images.empty())
        exportImages(replay->run().job, rebuilt->result.values, replay->run().rounding(), arguments.images);
    if (!arguments.gradient.empty())
        exportPixelGradient(replay->run().job, rebuilt->gradient, arguments.gradient);
    const RunId id = batch.wanted.front();
    return reportRun(arguments, replay->run(),
                     effectText(replay->run()) + ".\nRebuilt step " + std::to_string(arguments.step) + " of run " +
                         std::to_string(id) + ".\n",
                     {{"run", id}, {"bit_identical", replay->verifier().isIdenticalSoFar()}});
}

/// The run that was named, or else the newest that suits, with its model and scene where the options say.
Run newestToRerun(const Project &project, const Arguments &arguments, const std::function<bool(const Run &)> &suits,
                  const std::string &what, RunId &id) {
    Batch batch(project, arguments, suits);
    if (batch.wanted.empty())
        throw BadInput(arguments.run != 0 ? "Run " + std::to_string(arguments.run) + " is no " + what + '.'
                                          : "The project " + inQuotes(arguments.project) + " has no " + what + '.');
    id = batch.wanted.back();
    batch.wanted = {id};
    batch.ended = {Outcome::Finished};
    Run found;
    batch.forEach([&](RunId /*id*/, const Run &run) {
        found = run;
        return Ended{Outcome::Finished};
    });
    if (batch.ended.outcome != Outcome::Finished)
        throw BadInput(batch.ended.message);
    return found;
}

int trace(const Arguments &arguments) {
    Project project(arguments.project, Project::Mode::Write);
    RunId id = 0;
    Run run = newestToRerun(
        project, arguments, [](const Run &of) { return of.isAttackOnFrame() && of.result; },
        "attack on one frame with a result", id);
    const Ended ended = traceInTerminal(run, [&](const Event &event) { project.addEvents(id, {event}); });
    if (ended.outcome != Outcome::Finished)
        return reportFailure(arguments, ended);
    run.ended = ended;
    run.memory.clear(); // The peak is that of this job.
    return reportRun(arguments, run, plainText(activationTable(run)) + activationText(run) + ".\n", {{"run", id}});
}

int rebuildFrame(const Arguments &arguments) {
    RunId id = 0;
    const Run run = newestToRerun(
        Project(arguments.project, Project::Mode::Read), arguments,
        [](const Run &of) { return of.job.spec.is<task::Sweep, task::Universal>(); }, "attack on a data set", id);
    const size_t point = choosePoint(run.job.spec, arguments.point);
    const FrameRanking ranking = rankFrames(run, point);
    const auto found = std::ranges::find(ranking.frames, arguments.inputs.frame, &FrameDamage::frame);
    if (found == ranking.frames.end())
        throw BadInput("Run " + std::to_string(id) + " has not scored frame " + std::to_string(arguments.inputs.frame) +
                       ' ' + atAmountText(run.job.spec.atPoint(point).attack) + '.');
    const Step &step = run.steps.at(static_cast<size_t>(found->step));
    Job job;
    indexInTerminal([&](const IndexProgress &progress) { job = frameAttackJob(run, step, {progress}); });
    Arguments intoProject = arguments;
    intoProject.out = arguments.project;
    return runIntoProject(intoProject, job, &step);
}

} // namespace

int resumeCommand(const Arguments &arguments) {
    // A project with nothing to resume need not be writable.
    auto project = std::make_shared<Project>(arguments.project, Project::Mode::Read);
    if (!Batch(*project, arguments, &Run::canResume).wanted.empty())
        project = std::make_shared<Project>(arguments.project, Project::Mode::Write);
    Batch batch(*project, arguments, &Run::canResume);
    Json resumed = Json::array();
    Run last;
    batch.forEach([&](RunId id, Run &run) {
        run.ended = mustRestart(run) ? restart(project, id, run) : resume(project, id, run);
        resumed.push_back(runJson(run));
        resumed.back()["run"] = id;
        if (run.hasFinished() && !arguments.json)
            std::cout << "Run " << id << ": " << summaryOf(run);
        last = run.outline();
        return *run.ended;
    });
    if (const Batch finished(*project, arguments, &Run::hasFinished); batch.wanted.empty() && !finished.wanted.empty())
        last = finished.outline(finished.wanted.back());
    batch.ended.peakBytes = last.peakBytes();
    last.ended = batch.ended;
    return reportRun(arguments, last,
                     batch.wanted.empty() ? "There is nothing to resume in " + inQuotes(arguments.project) + ".\n" : "",
                     {{"runs", resumed}});
}

int replayCommand(const Arguments &arguments) {
    if (arguments.hasFrame)
        return rebuildFrame(arguments);
    if (arguments.tracesActivations)
        return trace(arguments);
    const Project project(arguments.project, Project::Mode::Read);
    return arguments.verifies ? verify(project, arguments) : rebuild(project, arguments);
}

} // namespace blindspot
