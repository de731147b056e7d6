#include "jobs/options/camera_order.h"

#include "core/card_text.h"
#include "core/errors.h"
#include "core/json.h"
#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/folders.h"
#include "scene/limits.h"

namespace blindspot {
namespace {

namespace fs = std::filesystem;

bool hasSeveralViews(const NamedArray &array) { return array.shape.size() == 4 && array.shape.front() > 1; }

/// It is read as a card, so that the card of the model that an array came from serves too.
Cameras readCameraList(const fs::path &list, const std::string &subject) {
    const std::string text = readWithin(list, "camera list", 16 * MiB);
    try {
        if (const Card card = parseCard(text); card.namesCameras)
            return card.cameras;
        throw BadInput("has no \"cameras\"");
    } catch (const BadInput &problem) {
        throw BadInput(subject + " " + problem.what() + ".");
    }
}

/// The same name, or else the only one that means the same, as "front-left" does CAM_FRONT_LEFT.
std::optional<size_t> placeOf(const std::string &camera, const Cameras &listed) {
    const auto meansIt = [&](const std::string &name) { return matchCamera(name, camera) == NameMatch::Exact; };
    auto found = std::ranges::find(listed, camera);
    if (found == listed.end() && std::ranges::count_if(listed, meansIt) == 1)
        found = std::ranges::find_if(listed, meansIt);
    return found != listed.end() ? std::optional<size_t>(found - listed.begin()) : std::nullopt;
}

} // namespace

fs::path cameraListOf(const fs::path &arrayFile) { return fs::path(arrayFile) += ".cameras.json"; }

std::string cameraListText(const Cameras &cameras) { return nlohmann::json{{"cameras", cameras}}.dump(2) + '\n'; }

NamedArray inCameraOrder(const NamedArray &array, const fs::path &file, const Cameras &cameras) {
    const fs::path list = cameraListOf(file);
    if (!hasSeveralViews(array) || !isThere(list))
        return array;
    const std::string subject = "The camera list " + inQuotes(list.string());
    const Cameras listed = readCameraList(list, subject);
    if (std::ssize(listed) != array.shape.front())
        throw BadInput(subject + " names " + counted(listed.size(), "camera") + ", but its array has " +
                       std::to_string(array.shape.front()) + " views; give it a name for each.");
    const size_t viewSize = array.values.elements().size() / listed.size();
    std::vector<float> values;
    values.reserve(viewSize * cameras.size());
    for (const std::string &camera : cameras) {
        const std::optional<size_t> place = placeOf(camera, listed);
        if (!place)
            throw BadInput(subject + " has " + joined(listed) + ", and not the model's " + inQuotes(camera) +
                           "; to use the array on other cameras, put their names there.");
        const std::span<const float> view = array.values.elements().subspan(*place * viewSize, viewSize);
        values.insert(values.end(), view.begin(), view.end());
    }
    Shape shape = array.shape;
    shape.front() = std::ssize(cameras);
    return {array.name, {{elementCount(shape)}, std::move(values)}, shape};
}

std::optional<Note> assumedCameraOrder(const Job &job) {
    const JobSpec &spec = job.spec;
    const bool isOverlay = spec.attack.method == Method::Overlay;
    const auto *mean = spec.as<task::MeanGradient>();
    const fs::path file = mean != nullptr ? mean->vector : spec.attack.overlay;
    if (spec.isOfWeights() || job.given.empty() || !hasSeveralViews(job.given.front()) || isThere(cameraListOf(file)))
        return {};
    return Note{"camera-order-assumed", (isOverlay ? "The overlay " : "The vector ") + inQuotes(file.string()) +
                                            " has no camera list, so its views are taken to be in the card's order: " +
                                            joined(job.frame.cameras) + ". For another order, give \"cameras\" in " +
                                            inQuotes(cameraListOf(file).filename().string()) + " beside it."};
}

} // namespace blindspot
