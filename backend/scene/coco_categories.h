#pragma once

#include "scene/coco_file.h"

namespace blindspot {

/// Which of a detector's classes each category of an annotation file stands for.
struct CategoryLabels {
    std::vector<int> labels; ///< Or -1 for one that the model does not know.
    std::string note;        ///< A sentence on what was assumed or left out.
};

/// `classes` are the card's. If it names none, the labels are COCO's ids, which the head fits to the model's classes.
/// Throws BadInput, beginning with `subject`, if the categories cannot be matched in just one way.
CategoryLabels labelCategories(const std::vector<CocoFile::Category> &categories,
                               const std::vector<std::string> &classes, const std::string &subject);

} // namespace blindspot
