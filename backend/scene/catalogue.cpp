#include "scene/catalogue.h"

#include <algorithm>
#include <array>

namespace blindspot {
namespace {

struct KindNames {
    std::string_view code;
    std::string_view name;
};

/// In the order of SceneKind.
constexpr auto Kinds = std::to_array<KindNames>({{"camera-images", "images named by camera"},
                                                 {"camera-folders", "a folder for each camera"},
                                                 {"nuscenes", "nuScenes tables"},
                                                 {"loose-images", "loose images"},
                                                 {"single-image", "a single image"},
                                                 {"labelled-images", "a folder for each class"},
                                                 {"segmentation", "images with a label file each"},
                                                 {"coco", "images with COCO annotations"}});

} // namespace

const Sequence &Catalogue::sequenceOf(int frame) const {
    return *std::prev(std::ranges::upper_bound(sequences, frame, {}, &Sequence::firstFrame));
}

bool Catalogue::hasSplits() const {
    return kind == SceneKind::NuScenes || std::ranges::count(sequences, "", &Sequence::split) < std::ssize(sequences);
}

int Catalogue::firstPresentFrame() const {
    const auto present = std::ranges::find_if(sequences, &Sequence::hasImages);
    return present != sequences.end() ? present->firstFrame : 0;
}

void Catalogue::addFrame(const std::string &sequence, std::string name) {
    if (sequences.empty() || sequences.back().name != sequence)
        sequences.push_back({.name = sequence, .firstFrame = frameCount()});
    ++sequences.back().frameCount;
    frameNames.push_back(std::move(name));
}

std::string_view codeOf(SceneKind kind) { return Kinds.at(static_cast<size_t>(kind)).code; }

std::string_view nameOf(SceneKind kind) { return Kinds.at(static_cast<size_t>(kind)).name; }

} // namespace blindspot
