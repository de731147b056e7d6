#include "cli/commands.h"
#include "cli/outcome.h"
#include "core/text.h"
#include "jobs/merge/shards.h"
#include "project/output_file.h"
#include "project/project.h"

namespace blindspot {

int mergeCommand(const Arguments &arguments) {
    requireWritablePlace(arguments.out);
    std::vector<Shard> shards;
    std::vector<std::string> problems;
    Job whole;
    for (const std::string &path : arguments.mergedProjects) {
        const size_t before = shards.size();
        try {
            const Project project(path, Project::Mode::Read);
            for (const RunId id : project.runs()) {
                if (!isShard(project.loadRun(id, Arrays::Skip)))
                    continue;
                Run run = project.loadRun(id);
                if (shards.empty())
                    whole = run.job;
                run.job.frame = whole.frame; // Hundreds of shards would each hold a copy.
                shards.push_back({"run " + std::to_string(id) + " of " + inQuotes(path), std::move(run)});
            }
            if (shards.size() == before)
                problems.push_back("The project " + inQuotes(path) + " holds no shard; 'sweep --shard' makes them.");
        } catch (const BadInput &damage) {
            problems.emplace_back(damage.what());
        }
    }
    Run merged;
    try {
        if (!shards.empty())
            merged = mergedSweep(shards);
    } catch (const BadInput &refusal) {
        problems.emplace_back(refusal.what());
    }
    if (!problems.empty())
        throw BadInput(joined(problems, "\n"));
    const RunId id = Project(arguments.out, Project::Mode::Write).putRun(merged);
    return reportRun(arguments, merged,
                     summaryOf(merged) + "Merged " + counted(shards.size(), "shard") + " into " +
                         inQuotes(arguments.out) + ".\n",
                     {{"run", id}});
}

} // namespace blindspot
