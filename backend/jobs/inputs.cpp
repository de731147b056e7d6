#include "jobs/inputs.h"

#include "core/errors.h"
#include "core/files.h"
#include "scene/card_file.h"

#include <QCoreApplication>

namespace blindspot {

namespace fs = std::filesystem;

namespace {

Card cardOf(const fs::path &model) {
    requireReadableFile(model, "model file");
    return loadCard(model);
}

fs::path scenePath(const InputPaths &paths) { return paths.scene.empty() ? demoPaths().scene : paths.scene; }

} // namespace

std::vector<std::string> Inputs::faults() const {
    std::vector<std::string> sentences;
    for (const Lack &lack : lacks) {
        if (lack.isFault)
            sentences.push_back(lack.reason);
    }
    return sentences;
}

InputPaths demoPaths() {
    const fs::path programs = QCoreApplication::applicationDirPath().toStdString();
    const fs::path demo = programs.parent_path() / "share/blindspot/demo";
    return {demo / "model.pt2", demo / "synthetic-streets"};
}

Inputs loadInputs(const InputPaths &paths, const InputOptions &options) {
    const fs::path model = paths.model.empty() ? demoPaths().model : paths.model;
    const fs::path path = scenePath(paths);
    JobSpec spec;
    spec.model = fs::absolute(model).string();
    spec.scene = fs::absolute(path).string();
    spec.card = cardOf(model);
    const auto scene = options.openScene && options.openScene->isFor(path, spec.card)
                           ? options.openScene
                           : std::make_shared<const Scene>(path, spec.card, options.progress);
    spec.frame = options.skipsAbsentScenes && paths.frame == 0 ? scene->catalogue().firstPresentFrame() : paths.frame;
    const FrameOutline outline = scene->outline(spec.frame, options.progress);
    spec.selection.views = spec.card.cameras = outline.frame.cameras;
    return {{spec, withPixels(outline)}, scene, outline.lacks};
}

std::shared_ptr<const Scene> openScene(const InputPaths &paths, const IndexProgress &progress) {
    return std::make_shared<const Scene>(scenePath(paths), paths.model.empty() ? Card() : cardOf(paths.model),
                                         progress);
}

std::shared_ptr<const Scene> findScene(const JobSpec &spec, const IndexProgress &progress) {
    try {
        return std::make_shared<const Scene>(spec.scene, spec.card, progress);
    } catch (const BadInput &) {
        return nullptr;
    }
}

} // namespace blindspot
