#pragma once

#include "core/errors.h"
#include "scene/folders.h"
#include "scene/scene.h"
#include "scene/segmentation_layout.h"

// The kinds of scene, each in a file of its own. All throw BadInput.
namespace blindspot {

class FrameSource {
public:
    FrameSource() = default;
    FrameSource(const FrameSource &) = delete;
    FrameSource &operator=(const FrameSource &) = delete;
    virtual ~FrameSource() = default;

    /// Without the frame's name, which is the catalogue's.
    virtual FrameOutline outline(size_t index, const IndexProgress &progress) = 0;

    Catalogue catalogue; ///< Has a frame or more, and does not change once the source is made.
};

using Source = std::unique_ptr<FrameSource>;

/// Finds out which kind a path is, and opens it.
Source recognise(const std::filesystem::path &path, const Card &card, const IndexProgress &progress);

/// Each folder is a frame. The label maps in them are no camera's images.
Source openRigFolders(Paths folders, const Cameras &cameras, const Paths &labelMaps);
/// `folder` holds a folder for each camera.
Source openCameraTree(const std::filesystem::path &folder, const Cameras &cameras);
Source openLooseImages(const std::filesystem::path &folder, Paths images, const Card &card);
Source openSingleImage(const std::filesystem::path &image, const Card &card);
Source openClassFolders(const std::filesystem::path &folder, std::vector<Listing> classes, const Card &card);
/// Images that name the card's cameras go to those. Others are taken in turn.
Source openSegmentationSet(const std::filesystem::path &folder, std::vector<LabelledImage> images, const Card &card);
/// Null unless the folder has the file `blindspot-batches`.
Source openBatches(const Listing &top, const Card &card);
/// Null unless it is a file of COCO annotations.
Source openCocoFile(const std::filesystem::path &file, const Card &card);
/// Null unless the card has a 2D detector, and the folder's images have such a file.
Source openCocoFolder(const Listing &top, const Card &card);
/// Each of `versions` holds tables, and one of them is chosen.
Source openNuScenes(const Paths &versions, const Card &card, const IndexProgress &progress);

bool holdsTables(const std::filesystem::path &folder);

/// Of a frame whose images do not say which camera took them.
inline Cameras viewsOfUnnamedImages(const Card &card) {
    return card.namesCameras ? card.cameras : Cameras{std::string(LoneView)};
}

/// Calls `read` for a part that a frame can do without. If the file is missing or unsound, says so in its lacks.
void readOptional(FrameOutline &outline, const std::string &part, const std::filesystem::path &file,
                  const std::function<void(const std::filesystem::path &)> &read);

} // namespace blindspot
