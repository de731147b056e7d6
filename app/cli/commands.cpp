#include "cli/commands.h"

#include "cli/plan_text.h"
#include "cli/run_json.h"
#include "cli/terminal_job.h"
#include "core/errors.h"
#include "core/files.h"
#include "core/text.h"
#include "jobs/run_text.h"
#include "project/exports.h"
#include "project/newest_runs.h"
#include "project/output_file.h"
#include "project/run_recorder.h"
#include "window/project_picture.h"
#include "window/screenshots.h"

#include <iostream>

namespace blindspot {
namespace {

int exitStatus(Outcome outcome) {
    switch (outcome) {
    case Outcome::Finished:
        return 0;
    case Outcome::BadInput:
        return 2;
    case Outcome::OverBudget:
        return 3;
    case Outcome::Cancelled:
        return 130;
    case Outcome::Failed:
        break;
    }
    return 1;
}

/// `summary` is for people, and is printed only if there is a result.
int report(const Arguments &arguments, const Run &run, const std::string &summary) {
    const Ended ended = run.ended.value_or(Ended{});
    if (!ended.message.empty())
        std::cerr << ended.message << '\n';
    if (arguments.json)
        std::cout << runJson(run) << '\n';
    else if (run.result || ended.outcome == Outcome::Finished)
        std::cout << summary;
    else if (ended.outcome == Outcome::Cancelled)
        std::cerr << progressText(run) << ".\n";
    return exitStatus(ended.outcome);
}

std::string costText(const Run &run) {
    const std::string precision = precisionText(run);
    return (precision.empty() ? "" : precision + ".\n") + progressText(run) + ", with a peak of " +
           formatBytes(run.peakBytes()) + " of " + deviceLabel(run.job.spec.device) + " memory.\n";
}

std::string noteText(const Run &run) { return run.job.spec.card.note.empty() ? "" : run.job.spec.card.note + "\n"; }

int attack(const Arguments &arguments) {
    const Job job = makeJob(arguments, Task::Attack);
    RunRecorder recorder(arguments.out, job);
    const Run run = runInTerminal(job, [&](const Event &event) { recorder.record(event); });
    const std::string effect = effectText(run);
    return report(arguments, run,
                  (effect.empty() ? "" : effect + ".\n") + noteText(run) + costText(run) + "Added the run to " +
                      inQuotes(arguments.out) + ".\n");
}

/// It takes one word to turn an attack's command line into a gradient's, and --out then names the project.
void requireNoProjectOrModel(const std::string &option, const std::filesystem::path &out) {
    if (!std::filesystem::exists(out))
        return;
    const std::string start = readFile(out, "output file", 16);
    if (start.starts_with("SQLite format 3") || start.starts_with("PK\x03\x04"))
        throw BadInput(option + " " + inQuotes(out.string()) +
                       " is a project or a model, which the output would replace; name another file.");
}

int gradient(const Arguments &arguments) {
    const Job job = makeJob(arguments, Task::Gradient);
    requireWritablePlace(arguments.out);
    requireNoProjectOrModel("--out", arguments.out);
    const Run run = runInTerminal(job);
    if (run.result)
        writeNpy(arguments.out, run.result->values);
    return report(arguments, run, costText(run) + "Wrote the gradient to " + inQuotes(arguments.out) + ".\n");
}

int plan(const Arguments &arguments) {
    const Run run = runInTerminal(makeJob(arguments, Task::Plan));
    return report(arguments, run, run.plan && run.breakdown ? planText(*run.plan, *run.breakdown) : "");
}

int exportNewestRun(const Arguments &arguments) {
    const Project project(arguments.project, Project::Mode::Read);
    std::vector<Warning> warnings;
    for (std::vector<Project::RunId> ids = project.runs(); !ids.empty(); ids.pop_back()) {
        Run run = project.loadRun(ids.back());
        if (!run.result) {
            warnings.push_back({"run-skipped", "Run " + std::to_string(ids.back()) +
                                                   " has no result, so an earlier one is exported."});
            continue;
        }
        exportImages(run.job, *run.result, arguments.images);
        std::ranges::copy(exportWarnings(run), std::back_inserter(warnings));
        for (const Warning &warning : warnings) {
            std::cerr << "Warning: " << warning.message << '\n';
            run.apply(warning);
        }
        if (arguments.json)
            std::cout << runJson(run) << '\n';
        else
            std::cout << "Wrote run " << ids.back() << " to " << inQuotes(arguments.images) << " as "
                      << run.job.frame.cameras.size() << " PNGs and delta.npy.\n";
        return 0;
    }
    throw BadInput("The project " + inQuotes(arguments.project) + " has no run with a result to export.");
}

int exportProject(const Arguments &arguments) {
    if (!arguments.screenshot.empty()) {
        requireWritablePlace(arguments.screenshot);
        requireNoProjectOrModel("--screenshot", arguments.screenshot);
        writePng(arguments.screenshot, pictureOfProject(arguments.project));
        if (!arguments.json)
            std::cout << "Wrote the window to " << inQuotes(arguments.screenshot) << ".\n";
    }
    if (!arguments.images.empty())
        return exportNewestRun(arguments);
    if (arguments.json)
        std::cout << runJson(loadNewestRuns(arguments.project, 0).runs.back()) << '\n';
    return 0;
}

} // namespace

int runCommand(const Arguments &arguments) {
    switch (arguments.command) {
    case Command::Attack:
        return attack(arguments);
    case Command::Gradient:
        return gradient(arguments);
    case Command::Plan:
        return plan(arguments);
    default:
        return exportProject(arguments);
    }
}

int reportFailure(const Arguments &arguments, const Ended &ended) { return report(arguments, Run{.ended = ended}, ""); }

} // namespace blindspot
