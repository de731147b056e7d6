#include "jobs/inputs.h"

#include "core/errors.h"
#include "core/files.h"
#include "scene/card_file.h"
#include "scene/scene.h"

#include <QCoreApplication>

namespace blindspot {

namespace fs = std::filesystem;

InputPaths demoPaths() {
    const fs::path programs = QCoreApplication::applicationDirPath().toStdString();
    const fs::path demo = programs.parent_path() / "share/blindspot/demo";
    return {demo / "model.pt2", demo / "synthetic-streets"};
}

Inputs loadInputs(const InputPaths &paths) {
    const fs::path model = paths.model.empty() ? demoPaths().model : paths.model;
    const fs::path folder = paths.scene.empty() ? demoPaths().scene : paths.scene;
    requireReadableFile(model, "model file");

    JobSpec spec;
    spec.model = fs::absolute(model).string();
    spec.scene = fs::absolute(folder).string();
    spec.frame = paths.frame;
    spec.card = loadCard(model);
    spec.selection.views = spec.card.cameras;
    const Scene scene(folder, spec.card.cameras);
    return {{spec, scene.loadFrame(paths.frame)}, scene.frameCount()};
}

int countFrames(const JobSpec &spec) {
    try {
        return Scene(spec.scene, spec.card.cameras).frameCount();
    } catch (const BadInput &) {
        return 0;
    }
}

} // namespace blindspot
