#include "jobs/inputs.h"

#include "core/errors.h"
#include "core/files.h"
#include "scene/scene.h"

#include <QCoreApplication>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

fs::path orDemo(const std::string &given, const char *demoEntry) {
    const fs::path programs = QCoreApplication::applicationDirPath().toStdString();
    return given.empty() ? programs.parent_path() / "share/blindspot/demo" / demoEntry : fs::path(given);
}

} // namespace

Inputs loadInputs(const InputPaths &paths) {
    const fs::path model = orDemo(paths.model, "model.pt2");
    const fs::path folder = orDemo(paths.scene, "synthetic-streets");
    requireReadableFile(model, "model file");

    JobSpec spec;
    spec.model = fs::absolute(model).string();
    spec.scene = fs::absolute(folder).string();
    spec.frame = paths.frame;
    spec.card = loadCardBeside(model);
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
