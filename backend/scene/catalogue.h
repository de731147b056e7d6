#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace blindspot {

enum class SceneKind : uint8_t {
    RigFolders,
    CameraTree,
    NuScenes,
    LooseImages,
    SingleImage,
    LabelledImages,
    Segmentation,
    Coco
};

/// Frames that belong together: a scene of nuScenes, a drive, or a class of images.
struct Sequence {
    std::string name;
    std::string description;
    int firstFrame = 0;
    int frameCount = 0;
    bool hasImages = true; ///< Tables often list more than was downloaded.
    std::string split;     ///< Which of the data set's own lists has it, if any does.
};

/// What a scene holds. Frames are numbered through all sequences, from 0.
struct Catalogue {
    SceneKind kind = SceneKind::RigFolders;
    std::vector<Sequence> sequences;
    std::vector<std::string> frameNames;
    std::vector<std::string> notes; ///< Sentences on choices that were made for the user.

    bool hasSplits() const;
    int frameCount() const { return static_cast<int>(frameNames.size()); }
    const Sequence &sequenceOf(int frame) const;
    /// The first frame of the first sequence that has images, or 0.
    int firstPresentFrame() const;
    /// To the last sequence if that has this name, or else to a new one.
    void addFrame(const std::string &sequence, std::string name);
};

/// As scripts get it, such as "nuscenes".
std::string_view codeOf(SceneKind kind);
/// As people get it, such as "nuScenes tables".
std::string_view nameOf(SceneKind kind);

} // namespace blindspot
