#include "project/newest_runs.h"

#include "core/errors.h"
#include "core/text.h"
#include "project/project.h"

namespace blindspot {
namespace {

int64_t bytesOf(const Run &run) {
    size_t bytes = run.result ? run.result->values.elements().size_bytes() : 0;
    for (const Step &step : run.steps)
        bytes += step.gradient.levels.elements().size() + step.perturbation.levels.elements().size() +
                 step.prediction.classes.elements().size_bytes();
    return static_cast<int64_t>(bytes);
}

} // namespace

NewestRuns loadNewestRuns(const std::filesystem::path &path, int64_t mostBytes) {
    const Project project(path, Project::Mode::Read);
    std::vector<Project::RunId> ids = project.runs();
    if (ids.empty())
        throw BadInput("The project " + inQuotes(path.string()) + " has no runs.");
    NewestRuns newest;
    for (int64_t bytes = 0; !ids.empty() && (bytes < mostBytes || newest.runs.empty()); ids.pop_back()) {
        try {
            Run run = project.loadRun(ids.back());
            const auto sameFrame =
                std::ranges::find(newest.runs, run.job.frame, [](const Run &of) { return of.job.frame; });
            if (sameFrame != newest.runs.end())
                run.job.frame = sameFrame->job.frame;
            bytes += bytesOf(run) + (sameFrame == newest.runs.end() ? std::ssize(run.job.frame.pixels.elements()) : 0);
            newest.runs.insert(newest.runs.begin(), std::move(run));
        } catch (const BadInput &damage) {
            if (newest.runs.empty())
                throw;
            newest.leftOut = std::string("An earlier run is left out. ") + damage.what();
        }
    }
    if (!ids.empty())
        newest.leftOut = "Only the newest " + std::to_string(newest.runs.size()) +
                         " of the project's runs are open, to keep within " + formatBytes(mostBytes) + " of memory.";
    return newest;
}

} // namespace blindspot
