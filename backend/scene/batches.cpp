// What the Python package writes for tensors and data loaders: a folder for each frame, in their order.

#include "core/errors.h"
#include "core/text.h"
#include "scene/numpy_file.h"
#include "scene/sources.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace blindspot {
namespace {

Cameras camerasOfBatch(size_t count, const Card &card) {
    if (card.namesCameras || count == card.cameras.size())
        return card.cameras;
    Cameras names;
    while (names.size() < count)
        names.push_back(count == 1 ? std::string(LoneView) : "view" + std::to_string(names.size()));
    return names;
}

/// A class or a map of classes for each image.
void readBatchLabels(const std::filesystem::path &file, size_t images, Frame &frame) {
    const NamedArray labels = readFloatArrays(file, "file of labels", "labels").at(0);
    const Shape &shape = labels.shape;
    const auto isClass = [](float value) { return value >= 0 && value <= UINT16_MAX && value == std::floor(value); };
    if ((shape.size() != 1 && shape.size() != 3) || std::cmp_not_equal(shape[0], images) ||
        !std::ranges::all_of(labels.values.elements(), isClass))
        throw BadInput("The labels " + inQuotes(file.string()) + " must be a class, or a map of classes, for each of " +
                       counted(images, "image") + '.');
    std::vector<int32_t> all(labels.values.elements().begin(), labels.values.elements().end());
    if (shape.size() == 1) {
        all.resize(frame.cameras.size(), all.back());
        frame.viewClasses = {{std::ssize(frame.cameras)}, std::move(all)};
        return;
    }
    const Array<int32_t> maps(shape, std::move(all));
    frame.viewLabels.resize(frame.cameras.size());
    for (size_t view = 0; view < images; ++view)
        frame.viewLabels[view] = maps.slice(view);
}

class Batches : public FrameSource {
public:
    Batches(const Listing &top, const Card &card) : folders_(top.folders) {
        const size_t count = folders_.empty() ? 0 : Listing(folders_.front()).images.size();
        cameras_ = camerasOfBatch(count, card);
        if (count == 0 || count != cameras_.size())
            throw BadInput("The scene " + inQuotes(top.folder.string()) + " has batches of " + counted(count, "image") +
                           ", but the model's card names " + counted(card.cameras.size(), "camera") + '.');
        catalogue.kind = SceneKind::RigFolders;
        for (const std::filesystem::path &folder : folders_)
            catalogue.addFrame("", lastPartOf(folder));
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        FrameOutline found{.frame = {.cameras = cameras_}, .images = Listing(folders_[index]).images};
        const size_t count = found.images.size();
        if (count == 0 || count > cameras_.size())
            throw BadInput("The batch " + inQuotes(folders_[index].string()) + " has " + counted(count, "image") +
                           ", where the first has " + std::to_string(cameras_.size()) + '.');
        found.frame.fillerViews = static_cast<int>(cameras_.size() - count);
        found.images.resize(cameras_.size(), std::filesystem::path(found.images.back()));
        if (const std::filesystem::path labels = folders_[index] / "labels.npy"; isThere(labels))
            readBatchLabels(labels, count, found.frame);
        return found;
    }

private:
    Paths folders_;
    Cameras cameras_;
};

} // namespace

Source openBatches(const Listing &top, const Card &card) {
    return isThere(top.folder / "blindspot-batches") ? std::make_unique<Batches>(top, card) : nullptr;
}

} // namespace blindspot
