#include "cli/commands.h"
#include "cli/order.h"
#include "cli/outcome.h"
#include "cli/slurm_script.h"
#include "cli/terminal_job.h"
#include "core/text.h"
#include "jobs/options/data_set_jobs.h"
#include "jobs/options/fingerprint.h"
#include "jobs/wording/command_text.h"
#include "jobs/wording/run_text.h"
#include "project/exports.h"
#include "project/output_file.h"
#include "project/project_lock.h"
#include "project/run_recorder.h"

namespace blindspot {
namespace {

int writeSlurmScript(const Arguments &arguments, const DataSet &frames) {
    const int pieces = frames.sceneSizes.empty() ? frames.count : static_cast<int>(frames.sceneSizes.size());
    const int shardCount = std::min(arguments.shardCount, pieces);
    requireWritablePlace(arguments.out);
    requireLocks(arguments.out);
    requireOutputPlace(arguments.slurmScript);
    writeAtomically(arguments.slurmScript, slurmScript(arguments, shardCount));
    return reportSuccess(arguments,
                         "Wrote a job array of " + std::to_string(shardCount) + " for " + framesText(frames.count) +
                             ". To run it: sbatch " + shellWord(arguments.slurmScript) + '\n',
                         {{"shards", shardCount}});
}

} // namespace

int sweepCommand(const Arguments &arguments) {
    // The other settings are those of the largest eps.
    Arguments ofLargest = arguments;
    std::vector<double> epsList;
    if (const auto typed = arguments.settings.find("--eps"); typed != arguments.settings.end()) {
        SettingTexts others = arguments.settings;
        std::erase_if(others, [](const auto &setting) { return setting.first != "--norm"; });
        JobSpec spec;
        applySettings(spec, others, Naming::ByOption);
        epsList = parseEpsList("--eps", typed->second, spec.attack.norm);
    }
    if (epsList.size() > 1)
        ofLargest.settings["--eps"] = shortestText(epsList.back());
    Order order = makeOrder(ofLargest, task::Attack{});
    if (arguments.shard)
        applyShard(*arguments.shard, order.frames);
    if (arguments.attackedFrames > 0 && arguments.history == History::Clean)
        throw BadInput("--stop-after needs an attacked history, since a clean one forgets the attack at once.");
    const Job job = withHistory(sweepJob(order.job, order.frames, epsList), arguments.history.value_or(History::Clean),
                                arguments.attackedFrames);
    return arguments.slurmScript.empty() ? runIntoProject(arguments, withFingerprint(job))
                                         : writeSlurmScript(arguments, *job.spec.dataSet());
}

int universalCommand(const Arguments &arguments) {
    const Order order = makeOrder(arguments, task::Attack{});
    return runIntoProject(arguments,
                          withFingerprint(universalJob(order.job, order.frames, arguments.heldOut, arguments.batch)));
}

int meanGradientCommand(const Arguments &arguments) {
    const Order order = makeOrder(arguments, task::Gradient{});
    Run run{withFingerprint(meanGradientJob(order.job, order.frames, arguments.isOfWeights, arguments.vector)),
            arguments.label};
    requireOutputPlace(arguments.out);
    std::optional<RunRecorder> recorder;
    if (!arguments.project.empty())
        recorder.emplace(arguments.project, run);
    runInTerminal(run, [&](const Event &event) {
        if (recorder)
            recorder->record({event});
    });
    if (run.hasFinished())
        exportGradient(run, arguments.out);
    return reportRun(arguments, run,
                     summaryOf(run) +
                         (run.hasFinished() ? "Wrote the gradient to " + inQuotes(arguments.out) + ".\n" : ""),
                     recorder && recorder->id() != 0 ? Json{{"run", recorder->id()}} : Json::object());
}

} // namespace blindspot
