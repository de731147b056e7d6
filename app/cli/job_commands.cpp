#include "cli/commands.h"
#include "cli/outcome.h"
#include "cli/plan_text.h"
#include "cli/terminal_job.h"
#include "core/text.h"
#include "jobs/command_text.h"
#include "project/exports.h"
#include "project/output_file.h"
#include "project/run_recorder.h"

#include <iostream>

namespace blindspot {

int attackCommand(const Arguments &arguments) {
    Run run{makeJob(arguments, Task::Attack), arguments.label};
    RunRecorder recorder(arguments.out, run);
    runInTerminal(run, [&](const Event &event) { recorder.record({event}); });
    if (recorder.id() == 0)
        return reportRun(arguments, run, "");
    const int status = reportRun(arguments, run, summaryOf(run) + "Added the run to " + inQuotes(arguments.out) + ".\n",
                                 {{"run", recorder.id()}});
    if (run.canResume())
        std::cerr << "To finish it: blindspot resume " << shellWord(arguments.out) << '\n';
    return status;
}

int gradientCommand(const Arguments &arguments) {
    Run run{makeJob(arguments, Task::Gradient)};
    requireOutputPlace(arguments.out);
    runInTerminal(run);
    if (run.result)
        writeNpy(arguments.out, run.result->values);
    return reportRun(arguments, run, summaryOf(run) + "Wrote the gradient to " + inQuotes(arguments.out) + ".\n");
}

int planCommand(const Arguments &arguments) {
    Run run{makeJob(arguments, Task::Plan)};
    runInTerminal(run);
    return reportRun(arguments, run, run.plan && run.breakdown ? planText(*run.plan, *run.breakdown) : "");
}

} // namespace blindspot
