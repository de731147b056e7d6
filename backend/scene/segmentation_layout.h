#pragma once

#include "core/frame.h"
#include "scene/folders.h"

namespace blindspot {

// Where a segmentation data set keeps its images and their labels. Names are compared in any case.

struct LabelledImage {
    std::string image;  ///< Far smaller than a path object, and there may be a hundred thousand.
    std::string labels; ///< Empty if it has none.
    LabelCode code = LabelCode::Classes;
    std::string split;
};

/// In the order of their splits' lists, or else of their names. Empty unless the folder is laid out as Cityscapes, VOC
/// or BDD100K is, or has images/ beside labels/ or masks/ with a file that belongs to an image.
std::vector<LabelledImage> findLabelledImages(const std::filesystem::path &folder);

} // namespace blindspot
