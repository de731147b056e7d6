#include "core/text.h"
#include "scene/sources.h"

namespace blindspot {
namespace {

namespace fs = std::filesystem;

class LooseImages : public FrameSource {
public:
    LooseImages(SceneKind kind, const fs::path &folder, Paths images, Cameras views)
        : images_(std::move(images)), views_(std::move(views)) {
        catalogue.kind = kind;
        for (size_t first = 0; first < images_.size(); first += views_.size())
            catalogue.addFrame("", images_[first].lexically_proximate(folder).string());
        if (views_.size() > 1)
            catalogue.notes.push_back("The images name no cameras, so they are taken in turn as " + joined(views_) +
                                      ".");
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        const auto images = std::span(images_).subspan(index * views_.size(), views_.size());
        return {.frame = {.cameras = views_}, .images = {images.begin(), images.end()}};
    }

private:
    Paths images_;
    Cameras views_;
};

} // namespace

Source openLooseImages(const fs::path &folder, Paths images, const Card &card) {
    const Cameras views = viewsOfUnnamedImages(card);
    if (images.size() % views.size() != 0)
        throw BadInput("The scene folder " + inQuotes(folder.string()) + " has no images named by camera, such as " +
                       views.front() + ".jpg, and the " + std::to_string(images.size()) +
                       " that it has cannot be dealt out to the model's " + std::to_string(views.size()) +
                       " cameras; name them by camera, or add or remove some.");
    return std::make_unique<LooseImages>(SceneKind::LooseImages, folder, std::move(images), views);
}

Source openSingleImage(const fs::path &image, const Card &card) {
    const Cameras views = viewsOfUnnamedImages(card);
    if (views.size() > 1)
        throw BadInput("The scene " + inQuotes(image.string()) + " is a file, but the model takes " +
                       std::to_string(views.size()) + " views; give the folder that holds the images.");
    return std::make_unique<LooseImages>(SceneKind::SingleImage, image.parent_path(), Paths{image}, views);
}

} // namespace blindspot
