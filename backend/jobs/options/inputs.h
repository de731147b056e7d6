#pragma once

#include "protocol/job.h"
#include "scene/scene.h"

namespace blindspot {

/// Where a job's model and pixels come from. An empty path stands for the demo's.
struct InputPaths {
    std::string model;
    std::string scene;
    int frame = 0;
    std::string host;   ///< The server that has them, as the user chose it. Empty for this machine.
    std::string python; ///< The interpreter that the user has given with a live model. Without one it is not run.
};

struct Inputs {
    Job job;                            ///< With every pixel selected, and default settings.
    std::shared_ptr<const Scene> scene; ///< Null while it has not been found, for inputs that came from a run.
    std::vector<Lack> lacks;

    int frameCount() const { return scene ? scene->frameCount() : 0; }
    /// Sentences on the parts of the frame that are there but cannot be used.
    std::vector<std::string> faults() const;
};

struct InputOptions {
    IndexProgress progress;
    std::shared_ptr<const Scene> openScene; ///< Saves opening the scene again, if it is the same.
    bool skipsAbsentScenes = false;         ///< Frame 0 then stands for the first that was downloaded.
    std::optional<Card> card;               ///< Takes the place of the model's own, on this machine.
};

/// The demo's model and scene, where this program has them.
InputPaths demoPaths();

/// For paths that the user has just typed: a live model is then given, with the usual interpreter unless they name one.
InputPaths asGiven(InputPaths paths);

/// A spec with the whole paths, and the model's card. Only if `needsModel` does no model mean the demo's.
/// Throws BadInput.
JobSpec findFiles(const InputPaths &paths, bool needsModel);

/// Reads the model's card and the frame. The model itself is read by the worker. Throws BadInput.
Inputs loadInputs(const InputPaths &paths, const InputOptions &options = {});

/// As the model would get it, or with no model and no need of one, as one without a card would. Throws BadInput.
std::shared_ptr<const Scene> openScene(const InputPaths &paths, bool needsModel, const IndexProgress &progress);

/// The scene that a run was made on. Null if that is no longer there, or on a server that the user has not chosen.
std::shared_ptr<const Scene> findScene(const JobSpec &spec, const IndexProgress &progress);

} // namespace blindspot
