#pragma once

#include "scene/folders.h"

#include <cstdint>
#include <functional>

namespace blindspot {

constexpr int32_t NoClass = -1;

/// Which of a model's classes each folder of images stands for.
struct ClassNumbers {
    std::vector<int32_t> classes; ///< One for each folder, or NoClass. Empty if no folder gives labels.
    bool arePlaces = false;       ///< They only count the folders, and hold if the model has as many classes.
    std::string note;             ///< A sentence on what was assumed, or on why there are no labels.
};

/// Tells whether a folder's name is that of one of the card's classes.
std::function<bool(const std::string &)> classNameTest(const std::vector<std::string> &names);

/// `folders` are in the order of their names' bytes, and `names` are the card's classes.
/// Throws BadInput if the folders can be numbered in two ways, and the card does not say which.
ClassNumbers numberClasses(const std::vector<Listing> &folders, const std::vector<std::string> &names);

} // namespace blindspot
