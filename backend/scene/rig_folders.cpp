#include "core/text.h"
#include "scene/label_file.h"
#include "scene/sources.h"

#include <set>

namespace blindspot {
namespace {

class RigFolders : public FrameSource {
public:
    RigFolders(Paths folders, Cameras cameras, const Paths &labelMaps)
        : folders_(std::move(folders)), cameras_(std::move(cameras)), labelMaps_(labelMaps.begin(), labelMaps.end()) {
        catalogue.kind = SceneKind::RigFolders;
        for (const std::filesystem::path &folder : folders_)
            catalogue.addFrame("", lastPartOf(folder));
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        const Listing all(folders_[index]);
        Listing listing = all;
        std::erase_if(listing.images,
                      [this](const std::filesystem::path &image) { return labelMaps_.contains(image); });
        const std::string subject = "The scene folder " + inQuotes(listing.folder.string());
        FrameOutline found{.frame = {.cameras = cameras_}};
        Cameras missing;
        for (const std::string &camera : cameras_) {
            if (const Paths images = listing.imagesOf(camera); images.empty())
                missing.push_back(camera);
            else
                found.images.push_back(
                    onlyImage(images, camera, subject, "keep one, or give each frame a folder of its own"));
        }
        if (!missing.empty()) {
            const Paths maps = all.imagesOf(missing.front());
            throw BadInput(subject + " has no image for " + joined(missing) +
                           (maps.empty() ? "" : ", only the label map " + inQuotes(maps.front().filename().string())) +
                           "; add one named like " + missing.front() +
                           ".jpg, or name the model's \"cameras\" in its card.");
        }
        if (const auto labels = std::ranges::find_if(all.images, isMapOfFrame); labels != all.images.end())
            found.frame.labels = readLabelImage(*labels);
        return found;
    }

private:
    Paths folders_;
    Cameras cameras_;
    std::set<std::filesystem::path> labelMaps_;
};

} // namespace

Source openRigFolders(Paths folders, const Cameras &cameras, const Paths &labelMaps) {
    return std::make_unique<RigFolders>(std::move(folders), cameras, labelMaps);
}

} // namespace blindspot
