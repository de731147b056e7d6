#include "core/text.h"
#include "scene/image_file.h"
#include "scene/sources.h"

namespace blindspot {
namespace {

class RigFolders : public FrameSource {
public:
    RigFolders(Paths folders, Cameras cameras) : folders_(std::move(folders)), cameras_(std::move(cameras)) {
        catalogue.kind = SceneKind::RigFolders;
        for (const std::filesystem::path &folder : folders_)
            catalogue.addFrame("", lastPartOf(folder));
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        const Listing listing(folders_[index]);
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
        if (!missing.empty())
            throw BadInput(subject + " has no image for " + joined(missing) + "; add one named like " +
                           missing.front() + ".jpg, or name the model's \"cameras\" in its card.");
        if (const std::filesystem::path labels = listing.folder / "labels.png"; isThere(labels))
            found.frame.labels = readLabelImage(labels);
        return found;
    }

private:
    Paths folders_;
    Cameras cameras_;
};

} // namespace

Source openRigFolders(Paths folders, const Cameras &cameras) {
    return std::make_unique<RigFolders>(std::move(folders), cameras);
}

} // namespace blindspot
