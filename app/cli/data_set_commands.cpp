#include "cli/commands.h"
#include "cli/order.h"
#include "cli/outcome.h"
#include "cli/slurm_script.h"
#include "cli/terminal_job.h"
#include "core/text.h"
#include "jobs/options/data_set_jobs.h"
#include "jobs/options/fingerprint.h"
#include "jobs/wording/command_text.h"
#include "jobs/wording/evaluation_text.h"
#include "jobs/wording/run_text.h"
#include "project/exports.h"
#include "project/output_file.h"
#include "project/project_lock.h"
#include "project/run_recorder.h"

#include <iostream>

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

Order orderOfShard(const Arguments &arguments) {
    Order order = makeOrder(arguments, task::Attack{});
    if (arguments.shard)
        applyShard(*arguments.shard, order.frames);
    return order;
}

Job attackSweep(Arguments arguments) {
    std::vector<double> epsList;
    if (const auto typed = arguments.settings.find("--eps"); typed != arguments.settings.end()) {
        SettingTexts others = arguments.settings;
        std::erase_if(others, [](const auto &setting) { return setting.first != "--norm"; });
        JobSpec spec;
        applySettings(spec, others, Naming::ByOption);
        epsList = parseEpsList("--eps", typed->second, spec.attack.norm);
    }
    if (epsList.size() > 1) // The other settings are those of the largest eps.
        arguments.settings["--eps"] = shortestText(epsList.back());
    const Order order = orderOfShard(arguments);
    return sweepJob(order.job, order.frames, epsList);
}

Job sweepOfCorruptions(Arguments arguments) {
    const std::string kinds = std::exchange(arguments.settings.at("--corruption"), "fog"); // Any that suits all.
    const auto severities = arguments.settings.extract("--severity");
    if (!arguments.overlay.empty())
        throw BadInput("A sweep applies an overlay or a corruption, not both.");
    const Order order = orderOfShard(arguments);
    const std::vector<CorruptionLevel> levels =
        parseCorruptions(kinds, severities ? severities.mapped() : "all", order.job.frame);
    if (lowerCase(kinds) == "all" && !needsRig(levels.front().kind))
        std::cerr << "Note: camera-crash and frame-lost are left out, since the model is given no rig of cameras.\n";
    return corruptionSweep(order.job, order.frames, levels);
}

Job wholeSweep(const Arguments &arguments) {
    const auto corruption = arguments.settings.find("--corruption");
    const Job job = corruption != arguments.settings.end() && lowerCase(corruption->second) != "none"
                        ? sweepOfCorruptions(arguments)
                        : attackSweep(arguments);
    if (arguments.attackedFrames > 0 && arguments.history == History::Clean)
        throw BadInput("--stop-after needs an attacked history, since a clean one forgets the attack at once.");
    const History history = arguments.history.value_or(job.spec.as<task::Sweep>()->history);
    return withTransfers(withPlaneInFrames(withHistory(job, history, arguments.attackedFrames)),
                         arguments.transferModels, arguments.partnerModels);
}

int runSweep(const Arguments &arguments, const Job &job) {
    return arguments.slurmScript.empty() ? runIntoProject(arguments, withFingerprint(job))
                                         : writeSlurmScript(arguments, *job.spec.dataSet());
}

} // namespace

int sweepCommand(const Arguments &arguments) { return runSweep(arguments, wholeSweep(arguments)); }

int evaluateCommand(const Arguments &typed) {
    Arguments arguments = typed;
    arguments.settings["--attack"] = infoOf(Method::WorstCase).word;
    arguments.sweepWords.push_back("--attack=" + arguments.settings["--attack"]);
    const Job job = wholeSweep(arguments);
    if (!arguments.slurmScript.empty()) // A cluster's nodes are not this machine.
        return runSweep(arguments, job);

    Run plan{job};
    plan.job.spec.task = task::Plan{};
    plan.job.spec.device = devicesIn(job.spec.device).front();
    runInTerminal(plan);
    if (!plan.hasFinished() || !plan.breakdown)
        return reportRun(arguments, plan, "");
    const WorstCaseCost cost = worstCaseCost(*plan.breakdown);
    const double seconds = cost.seconds * job.spec.stepCount() / static_cast<double>(devicesIn(job.spec.device).size());
    const std::string text = "The attacks are " + joined(cost.attacks, "; ") + ". A frame takes at most " +
                             std::to_string(cost.gradients) + " gradients and " + std::to_string(cost.queries) +
                             " queries, and " + framesText(job.spec.dataSet()->size()) + " roughly " +
                             formatDuration(seconds) + ". A sample that is fooled takes no more.\n";
    if (arguments.onlyCosts)
        return reportSuccess(arguments, text,
                             {{"attacks", cost.attacks},
                              {"gradients_a_frame", cost.gradients},
                              {"queries_a_frame", cost.queries},
                              {"most_seconds", seconds}});
    std::cerr << text;
    return runSweep(arguments, job);
}

int universalCommand(const Arguments &arguments) {
    const Order order = makeOrder(arguments, task::Attack{});
    return runIntoProject(arguments,
                          withFingerprint(universalJob(order.job, order.frames, arguments.heldOut, arguments.batch)));
}

int patchCommand(const Arguments &arguments) {
    const Order order = makeOrder(arguments, task::Attack{});
    return runIntoProject(arguments,
                          withFingerprint(patchTrainingJob(order.job, arguments.patch, order.frames, arguments.heldOut,
                                                           arguments.batch, arguments.patchSteps)));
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
