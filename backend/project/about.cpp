#include "project/about.h"

#include "core/json.h"
#include "core/model_name.h"
#include "jobs/options/inputs.h"
#include "protocol/message.h"

namespace blindspot {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

/// Links among the folders are followed, and the last part is not: a model's card lies beside the link to it.
fs::path settled(const fs::path &path) {
    std::error_code error;
    const fs::path whole = fs::absolute(path.has_filename() ? path : path.parent_path(), error);
    return fs::weakly_canonical(whole.parent_path(), error) / whole.filename();
}

fs::path folderOf(const fs::path &project) {
    std::error_code error;
    return fs::weakly_canonical(fs::absolute(project), error).parent_path();
}

json placeOf(const std::string &path, const std::string &demo, const fs::path &project) {
    return {{"from_project", settled(path).lexically_relative(folderOf(project)).string()}, {"is_demo", path == demo}};
}

/// What has moved with the project comes first, so that a copy of a folder does not reach back into the original.
std::string found(const std::string &stored, const json &place, const std::string &demo, const fs::path &project) {
    std::error_code error;
    if (place.value("is_demo", false))
        return demo;
    const std::string relative = place.value("from_project", "");
    const fs::path moved = (folderOf(project) / relative).lexically_normal();
    if (!relative.empty() && fs::exists(moved, error))
        return fs::equivalent(moved, stored, error) ? stored : moved.string();
    const fs::path beside = folderOf(project) / fs::path(stored).filename();
    return !fs::exists(stored, error) && fs::is_regular_file(beside, error) ? beside.string() : stored;
}

} // namespace

std::string aboutText(const Run &run, const fs::path &project) {
    const RunLabel &label = run.label;
    json about{{"name", label.name},
               {"notes", label.notes},
               {"model", placeOf(modelFileOf(run.job.spec.model), demoPaths().model, project)},
               {"scene", placeOf(run.job.spec.scene, demoPaths().scene, project)}};
    if (label.series != 0)
        about["sweep"] = {{"first_run", label.series},
                          {"axis", label.point.axis == SeriesPoint::Axis::Eps ? "eps" : "camera"},
                          {"value", label.point.value},
                          {"label", label.point.label}};
    return about.dump(-1, ' ', false, json::error_handler_t::replace);
}

void applyAbout(const std::string &about, const fs::path &project, Run &run) try {
    const json stored = json::parse(about);
    const json sweep = stored.value("sweep", json::object());
    run.label = {stored.value("name", ""),
                 stored.value("notes", ""),
                 sweep.value("first_run", 0),
                 {sweep.value("axis", "eps") == "eps" ? SeriesPoint::Axis::Eps : SeriesPoint::Axis::Camera,
                  sweep.value("value", 0.0), sweep.value("label", "")}};
    JobSpec &spec = run.job.spec;
    if (!spec.host.empty()) // Files of this machine have no bearing on it.
        return;
    const std::string function = isLiveModel(spec.model) ? ':' + liveFunctionOf(spec.model) : "";
    spec.model =
        found(modelFileOf(spec.model), stored.value("model", json::object()), demoPaths().model, project) + function;
    spec.scene = found(spec.scene, stored.value("scene", json::object()), demoPaths().scene, project);
} catch (const json::exception &error) {
    throw MalformedMessage(error.what());
}

} // namespace blindspot
