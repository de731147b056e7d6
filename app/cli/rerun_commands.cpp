#include "cli/commands.h"
#include "cli/outcome.h"
#include "cli/run_json.h"
#include "cli/terminal_job.h"
#include "core/errors.h"
#include "core/text.h"
#include "jobs/replay.h"
#include "jobs/run_text.h"
#include "jobs/sitting.h"
#include "project/exports.h"
#include "project/model_check.h"
#include "project/output_file.h"
#include "project/run_recorder.h"

#include <iostream>

// The commands that give stored runs to a worker again.
namespace blindspot {
namespace {

/// Of the runs that the command is about, those that `isWanted`, without their arrays.
std::map<RunId, Run> outlines(const Project &project, const Arguments &arguments,
                              const std::function<bool(const Run &)> &isWanted) {
    std::map<RunId, Run> runs;
    for (const RunId id : arguments.run != 0 ? std::vector{arguments.run} : project.runs()) {
        if (Run run = project.loadRun(id, Arrays::Skip); isWanted(run))
            runs[id] = std::move(run);
    }
    return runs;
}

/// The file to use for each run, found before any work is done. --model serves the runs that were made with it.
std::map<RunId, std::string> findModels(const std::map<RunId, Run> &runs, const std::string &given) {
    std::map<std::pair<std::string, std::string>, std::string> problems;
    const auto problemWith = [&](const std::string &path, const Run &run) {
        const std::pair key(path, run.modelSha256());
        return problems.contains(key) ? problems[key] : problems[key] = modelProblem(path, run.modelSha256());
    };
    if (!given.empty() && !runs.empty() &&
        std::ranges::none_of(runs, [&](const auto &entry) { return problemWith(given, entry.second).empty(); }))
        throw BadInput(problemWith(given, runs.begin()->second));
    std::map<RunId, std::string> models;
    for (const auto &[id, run] : runs) {
        if (!given.empty() && problemWith(given, run).empty())
            models[id] = std::filesystem::absolute(given).string();
        else if (const std::string problem = problemWith(run.job.spec.model, run); !problem.empty())
            throw BadInput("Run " + std::to_string(id) + ": " + problem +
                           " Name the model that it was made with by --model.");
        else
            models[id] = run.job.spec.model;
    }
    return models;
}

/// The budget and the device are the machine's to choose, and the rest is the run's.
void placeOnThisMachine(JobSpec &spec, const Arguments &arguments) {
    if (arguments.spec.budgetBytes)
        spec.budgetBytes = arguments.spec.budgetBytes;
    if (arguments.hasDevice)
        spec.device = arguments.spec.device;
}

Ended resume(const std::shared_ptr<Project> &project, RunId id, Run &run, const Arguments &arguments) {
    std::cerr << "Resuming run " << id << " after " << run.steps.size() << " of " << run.job.spec.stepCount()
              << " steps.\n";
    Sitting sitting(run);
    RunRecorder recorder(project, id);
    Job job = sitting.job();
    placeOnThisMachine(job.spec, arguments);
    return runInTerminal(job, run, [&](const Event &event) {
        const std::vector<Event> taken = sitting.take(event);
        for (const Event &one : taken)
            run.apply(one);
        recorder.record(taken);
        return false;
    });
}

Ended runReplay(Replay &replay, const std::string &model, const Arguments &arguments) {
    Job job = replay.run().job;
    job.spec.model = model;
    placeOnThisMachine(job.spec, arguments);
    return runInTerminal(job, replay.run(), [&](const Event &event) { return replay.take(event); });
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
    const auto runs = outlines(project, arguments, [](const Run &run) { return !run.steps.empty(); });
    if (runs.empty())
        throw BadInput("The project " + inQuotes(arguments.project) + " has no run with a step to verify.");
    Json verdicts = Json::array();
    Ended ended{Outcome::Finished};
    for (const auto &[id, model] : findModels(runs, arguments.inputs.model)) {
        Replay replay = Replay::toVerify(project.loadRun(id), arguments.tolerance);
        const Ended computed = runReplay(replay, model, arguments);
        const Verifier &verifier = replay.verifier();
        if (computed.outcome != Outcome::Finished && !verifier.hasDiffered()) {
            ended = computed;
            break;
        }
        verdicts.push_back(verdictJson(id, verifier));
        if (verifier.hasDiffered())
            ended = {Outcome::Failed, (ended.message.empty() ? "" : ended.message + "\n") + verifier.verdict(id)};
        else if (!arguments.json)
            std::cout << verifier.verdict(id) << '\n';
    }
    return reportRun(arguments, {.ended = ended}, "",
                     {{"verified", ended.outcome == Outcome::Finished}, {"runs", verdicts}});
}

int rebuild(const Project &project, const Arguments &arguments) {
    const auto runs = outlines(project, arguments, &Run::isAttack);
    if (runs.empty())
        throw BadInput("The project " + inQuotes(arguments.project) + " has no attack to rebuild a step of.");
    const RunId id = runs.rbegin()->first;
    const Run stored = project.loadRun(id);
    Replay replay = Replay::toRebuild(stored, arguments.step);
    if (!arguments.gradient.empty())
        requireOutputPlace(arguments.gradient);
    if (!arguments.images.empty())
        prepareImageFolder(stored.job, arguments.images);
    const Ended ended = runReplay(replay, findModels({*runs.rbegin()}, arguments.inputs.model).at(id), arguments);
    const std::optional<RebuiltStep> rebuilt = replay.rebuilt();
    if (ended.outcome != Outcome::Finished || !rebuilt)
        return reportFailure(arguments, ended);
    if (replay.verifier().hasDiffered())
        return reportFailure(arguments, {Outcome::Failed, replay.verifier().verdict(id)});
    if (!arguments.images.empty())
        exportImages(stored.job, rebuilt->result.values, arguments.images);
    if (!arguments.gradient.empty())
        writeNpy(arguments.gradient, rebuilt->gradient);
    return reportRun(arguments, replay.run(),
                     effectText(replay.run()) + ".\nRebuilt step " + std::to_string(arguments.step) + " of run " +
                         std::to_string(id) + ".\n",
                     {{"run", id}, {"bit_identical", replay.verifier().isIdenticalSoFar()}});
}

} // namespace

int resumeCommand(const Arguments &arguments) {
    // A project with nothing to resume need not be writable.
    auto project = std::make_shared<Project>(arguments.project, Project::Mode::Read);
    if (!outlines(*project, arguments, &Run::canResume).empty())
        project = std::make_shared<Project>(arguments.project, Project::Mode::Write);
    Json resumed = Json::array();
    Run run{.ended = Ended{Outcome::Finished}};
    std::string summary = "There is nothing to resume in " + inQuotes(arguments.project) + ".\n";
    for (const auto &[id, model] : findModels(outlines(*project, arguments, &Run::canResume), arguments.inputs.model)) {
        run = project->loadRun(id);
        if (std::exchange(run.job.spec.model, model) != model)
            project->relabel(id, run);
        run.ended = resume(project, id, run, arguments);
        resumed.push_back(runJson(run));
        resumed.back()["run"] = id;
        summary = (resumed.size() > 1 ? summary : "") + "Run " + std::to_string(id) + ": " + summaryOf(run);
        if (!run.hasFinished())
            break;
    }
    if (const auto all = outlines(*project, arguments, &Run::hasFinished); resumed.empty() && !all.empty())
        run = all.rbegin()->second;
    return reportRun(arguments, run, summary, {{"runs", resumed}});
}

int replayCommand(const Arguments &arguments) {
    const Project project(arguments.project, Project::Mode::Read);
    return arguments.verifies ? verify(project, arguments) : rebuild(project, arguments);
}

} // namespace blindspot
