#pragma once

#include "cli/arguments.h"

// Each prints its result and returns the exit status. They throw BadInput, or std::exception if they fail outside the
// worker.
namespace blindspot {

class Drawer;

int attackCommand(const Arguments &arguments);
int gradientCommand(const Arguments &arguments);
int planCommand(const Arguments &arguments);
int checkCommand(const Arguments &arguments);
int sweepCommand(const Arguments &arguments);
int universalCommand(const Arguments &arguments);
int meanGradientCommand(const Arguments &arguments);
int resumeCommand(const Arguments &arguments);
int replayCommand(const Arguments &arguments);
/// `drawer` may be null unless the arguments ask for a drawing.
int exportCommand(const Arguments &arguments, const Drawer *drawer);
int sceneCommand(const Arguments &arguments);
int mergeCommand(const Arguments &arguments);
int devicesCommand(const Arguments &arguments);
int hostsCommand(const Arguments &arguments);
int libTorchCommand(const Arguments &arguments);
int doctorCommand(const Arguments &arguments);
int serveCommand(const Arguments &arguments);

/// What the commands that attack end in: runs the job, and adds it to the project that --out names.
int runIntoProject(const Arguments &arguments, Job job);

} // namespace blindspot
