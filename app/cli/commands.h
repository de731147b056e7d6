#pragma once

#include "cli/arguments.h"

// Each prints its result and returns the exit status. They throw BadInput, or std::exception if they fail outside the
// worker.
namespace blindspot {

int attackCommand(const Arguments &arguments);
int gradientCommand(const Arguments &arguments);
int planCommand(const Arguments &arguments);
int resumeCommand(const Arguments &arguments);
int replayCommand(const Arguments &arguments);
int exportCommand(const Arguments &arguments);
int sceneCommand(const Arguments &arguments);

} // namespace blindspot
