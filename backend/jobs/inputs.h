#pragma once

#include "protocol/job.h"

namespace blindspot {

/// Where a job's model and pixels come from. An empty path stands for the demo's.
struct InputPaths {
    std::string model;
    std::string scene;
    int frame = 0;
};

struct Inputs {
    Job job; ///< With every pixel selected, and default settings.
    int frameCount = 0;
};

/// The demo's model and scene, where this program has them.
InputPaths demoPaths();

/// Reads the model's card and the frame. The model itself is read by the worker. Throws BadInput.
Inputs loadInputs(const InputPaths &paths);

/// Of the scene that a run was made on. 0 if that is no longer there.
int countFrames(const JobSpec &spec);

} // namespace blindspot
