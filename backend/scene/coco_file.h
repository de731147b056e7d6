#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace blindspot {

/// What a file of COCO annotations says of boxes.
struct CocoFile {
    struct Box {
        size_t category = 0;          ///< Its place among `categories`.
        std::array<double, 4> area{}; ///< Left, top, width and height.
        bool isCrowd = false;
    };

    struct Image {
        std::string id;
        std::string file;
        double width = 0; ///< These two are 0 if the file does not say.
        double height = 0;
        std::vector<Box> boxes;
    };

    struct Category {
        std::string id;
        std::string name;
        size_t boxCount = 0;
    };

    std::vector<Image> images; ///< By rising id, which is the order in which COCO breaks ties of scores.
    std::vector<Category> categories;
    bool hasAnnotations = false; ///< A test set's file has no such list.
};

/// From a look at its start.
bool mayBeCocoFile(const std::filesystem::path &path);

/// Streams the file, and passes over its masks. None if it is JSON without lists of images and categories.
/// Throws BadInput, naming the file and the entry.
std::optional<CocoFile> readCocoFile(const std::filesystem::path &path);

} // namespace blindspot
