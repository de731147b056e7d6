#include "jobs/wording/patch_text.h"

#include "core/text.h"
#include "jobs/options/settings.h"

#include <QString>

namespace blindspot {

std::string patchSizeText(const PatchSpec &patch) {
    return QString::asprintf("%.12gx%.12g", patch.width * 100, patch.height * 100).toStdString();
}

std::string patchPoseText(const std::array<double, 5> &pose) {
    std::vector<std::string> numbers;
    std::ranges::transform(pose, std::back_inserter(numbers), shortestText);
    return joined(numbers, ",");
}

std::string patchText(const PatchSpec &patch) {
    if (const Region &region = patch.region; patch.place == PatchSpec::Place::Image)
        return "patch of " + std::to_string(region.width) + 'x' + std::to_string(region.height) + " pixels in " +
               region.camera;
    const std::string size = "patch of " + patchSizeText(patch) + " cm";
    if (patch.place == PatchSpec::Place::Plane)
        return size + " on a plane at " + patchPoseText(patch.pose);
    return (patch.isOnImageBoxes ? "patch" : size) + " on each " +
           (patch.category == "all" ? "object" : patch.category);
}

} // namespace blindspot
