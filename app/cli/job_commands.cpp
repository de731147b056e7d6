#include "cli/commands.h"
#include "cli/order.h"
#include "cli/outcome.h"
#include "cli/plan_text.h"
#include "cli/terminal_job.h"
#include "core/text.h"
#include "jobs/wording/command_text.h"
#include "jobs/wording/run_text.h"
#include "project/exports.h"
#include "project/output_file.h"
#include "project/run_recorder.h"

#include <iostream>

namespace blindspot {

int runIntoProject(const Arguments &arguments, Job job) {
    Run run{std::move(job), arguments.label};
    RunRecorder recorder(arguments.out, run);
    runInTerminal(run, [&](const Event &event) { recorder.record({event}); });
    if (recorder.id() == 0)
        return reportRun(arguments, run, "");
    const int status = reportRun(arguments, run, summaryOf(run) + "Added the run to " + inQuotes(arguments.out) + ".\n",
                                 {{"run", recorder.id()}});
    if (run.canResume())
        std::cerr << "To finish it: blindspot resume " << shellWord(arguments.out)
                  << (arguments.inputs.host.empty() ? "" : " --host " + arguments.inputs.host) << '\n';
    return status;
}

int attackCommand(const Arguments &arguments) {
    return runIntoProject(arguments, makeOrder(arguments, task::Attack{}).job);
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
