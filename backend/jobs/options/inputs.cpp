#include "jobs/options/inputs.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/model_name.h"
#include "core/text.h"
#include "jobs/options/fingerprint.h"
#include "jobs/remote/questions.h"
#include "scene/card_file.h"

#include <QCoreApplication>

namespace blindspot {

namespace fs = std::filesystem;

namespace {

std::shared_ptr<const Scene> sceneOf(const JobSpec &spec, const IndexProgress &progress) {
    return spec.host.empty() ? std::make_shared<const Scene>(spec.scene, spec.card, progress)
                             : askForScene(spec, progress);
}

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

InputPaths asGiven(InputPaths paths) {
    if (paths.python.empty() && isLiveModel(paths.model))
        paths.python = DefaultPython;
    if (paths.host.empty() && paths.python.find('/') != std::string::npos)
        paths.python = fs::absolute(paths.python); // Links stay, since a virtual environment's Python is one.
    return paths;
}

JobSpec findFiles(const InputPaths &paths, bool needsModel) {
    if (!paths.host.empty())
        return askForFiles({.model = paths.model, .scene = paths.scene, .host = paths.host}, needsModel);
    JobSpec spec{.scene = fs::absolute(paths.scene.empty() ? demoPaths().scene : paths.scene)};
    if (const fs::path model = paths.model.empty() && needsModel ? demoPaths().model : paths.model; !model.empty()) {
        if (model.extension() == ".py" || model.native().ends_with(".py:"))
            throw BadInput("The model " + inQuotes(model.string()) +
                           " is Python; add the function that returns the module, as in " + model.stem().string() +
                           ".py:build.");
        requireReadableFile(modelFileOf(model), "model file");
        spec.model = fs::absolute(model);
        spec.card = loadCard(model);
    }
    return spec;
}

Inputs loadInputs(const InputPaths &paths, const InputOptions &options) {
    JobSpec spec = findFiles(options.card ? InputPaths{.scene = paths.scene} : paths, /*needsModel=*/!options.card);
    if (options.card) {
        spec.model = fs::absolute(paths.model.empty() ? demoPaths().model : paths.model);
        spec.card = *options.card;
    }
    spec.python = paths.python;
    const bool isOpen = options.openScene && options.openScene->isFor(spec.scene, spec.card, spec.host);
    const auto scene = isOpen ? options.openScene : sceneOf(spec, options.progress);
    spec.frame = options.skipsAbsentScenes && paths.frame == 0 ? scene->catalogue().firstPresentFrame() : paths.frame;
    const FrameOutline outline = scene->outline(spec.frame, options.progress);
    spec.split = scene->catalogue().sequenceOf(spec.frame).split;
    spec.selection.views = spec.card.cameras = outline.frame.cameras;
    if (const int earlier = outline.frame.earlierFrames.value_or(0); earlier > 0) {
        DataSet &before = spec.earlierFrames.emplace(
            DataSet{.first = spec.frame - earlier, .count = earlier, .sha256 = sha256OfNames(scene->catalogue())});
        before.contentSha256 = spec.host.empty() ? Fingerprint(*scene, before).sha256() : askForContentSha256(spec);
    }
    return {{spec, withPixels(outline)}, scene, outline.lacks};
}

std::shared_ptr<const Scene> openScene(const InputPaths &paths, bool needsModel, const IndexProgress &progress) {
    return sceneOf(findFiles(paths, needsModel), progress);
}

std::shared_ptr<const Scene> findScene(const JobSpec &spec, const IndexProgress &progress) {
    try {
        return spec.host.empty() || spec.isHostChosen ? sceneOf(spec, progress) : nullptr;
    } catch (const BadInput &) {
        return nullptr;
    }
}

} // namespace blindspot
