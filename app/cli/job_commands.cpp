#include "cli/commands.h"
#include "cli/order.h"
#include "cli/outcome.h"
#include "cli/plan_text.h"
#include "cli/terminal_job.h"
#include "core/model_name.h"
#include "core/text.h"
#include "jobs/replay/frame_attack.h"
#include "jobs/wording/command_text.h"
#include "jobs/wording/run_text.h"
#include "project/exports.h"
#include "project/output_file.h"
#include "project/run_recorder.h"

#include <iostream>

namespace blindspot {

int runIntoProject(const Arguments &arguments, Job job, const Step *rebuilt) {
    Run run{std::move(job), arguments.label};
    RunRecorder recorder(arguments.out, run);
    runInTerminal(run, [&](const Event &event) { recorder.record({event}); });
    if (recorder.id() == 0)
        return reportRun(arguments, run, "");
    if (arguments.tracesActivations && run.hasFinished()) {
        const Ended traced = traceInTerminal(run, [&](const Event &event) { recorder.record({event}); });
        if (traced.outcome != Outcome::Finished)
            run.ended = {traced.outcome, "The attack is stored, but not its activations. " + traced.message,
                         run.peakBytes()};
    }
    std::string summary = summaryOf(run);
    Json more{{"run", recorder.id()}};
    if (const Prediction *result = run.keptPrediction(); rebuilt != nullptr && result != nullptr) {
        summary += rebuiltFrameText(*rebuilt, *result) + '\n';
        more["bit_identical"] = rebuilt->prediction.loss == result->loss;
    }
    const int status = reportRun(arguments, run, summary + "Added the run to " + inQuotes(arguments.out) + ".\n", more);
    if (run.canResume() && !run.rounded)
        std::cerr << "To finish it: blindspot resume " << shellWord(arguments.out)
                  << (arguments.inputs.host.empty() ? "" : " --host " + arguments.inputs.host)
                  << (isLiveModel(run.job.spec.model)
                          ? " --model " + shellWord(run.job.spec.model) + " --python " + shellWord(run.job.spec.python)
                          : "")
                  << '\n';
    return status;
}

int attackCommand(const Arguments &arguments) {
    return runIntoProject(arguments, withTransfers(makeOrder(arguments, task::Attack{}).job, arguments.transferModels,
                                                   arguments.partnerModels));
}

int gradientCommand(const Arguments &arguments) {
    Run run{makeOrder(arguments, task::Gradient{arguments.repeat}).job};
    requireOutputPlace(arguments.out);
    runInTerminal(run);
    if (run.result)
        exportPixelGradient(run.job, run.result->values, arguments.out);
    return reportRun(arguments, run, summaryOf(run) + "Wrote the gradient to " + inQuotes(arguments.out) + ".\n");
}

int planCommand(const Arguments &arguments) {
    Run run{makeOrder(arguments, task::Plan{}).job};
    runInTerminal(run);
    return reportRun(arguments, run, run.plan && run.breakdown ? planText(*run.plan, *run.breakdown) : "");
}

int checkCommand(const Arguments &arguments) {
    Run run{makeOrder(arguments, task::Check{}).job};
    run.job.spec.precision = Precision::Float32; // bfloat16 would drown finite differences.
    runInTerminal(run);
    Json verdict{{"sound", run.hasFinished() && run.warnings.empty()}};
    if (run.checked && run.checked->finiteDifferenceError)
        verdict["finite_difference_error"] = *run.checked->finiteDifferenceError;
    return reportRun(arguments, run, checkText(run) + '\n', verdict);
}

} // namespace blindspot
