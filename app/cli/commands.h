#pragma once

#include "protocol/job.h"

namespace blindspot {

struct Arguments;

/// Prints its result and returns the exit status. Throws BadInput, or std::exception if it fails outside the worker.
using Command = int(const Arguments &arguments);

// On one frame, on a data set, on a project, and about the machine.
Command attackCommand, gradientCommand, planCommand, checkCommand, sceneCommand;
Command sweepCommand, evaluateCommand, universalCommand, patchCommand, meanGradientCommand, scoreCommand;
Command resumeCommand, replayCommand, exportCommand, mergeCommand;
Command objectsCommand, runsCommand, compareCommand;
Command devicesCommand, hostsCommand, libTorchCommand, doctorCommand, serveCommand;

/// What the commands that attack end in: runs the job, and adds it to the project that --out names.
/// `rebuilt` is the step of a data set's run that the job repeats, if it repeats one.
int runIntoProject(const Arguments &arguments, Job job, const Step *rebuilt = nullptr);

} // namespace blindspot
