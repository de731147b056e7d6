#include "scene/segmentation_layout.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/image_look.h"
#include "scene/limits.h"
#include "scene/name_words.h"

#include <map>
#include <regex>
#include <set>

namespace blindspot {
namespace {

namespace fs = std::filesystem;
using Names = std::initializer_list<std::string_view>;

/// Quicker than a Listing, since a folder of many loose images is asked several times.
Paths foldersIn(const fs::path &parent) {
    Paths folders;
    std::error_code error;
    for (const fs::directory_entry &entry : fs::directory_iterator(parent, error)) {
        if (entry.is_directory(error))
            folders.push_back(entry);
    }
    std::ranges::sort(folders);
    return folders;
}

/// The first of those folders that is there, or an empty path.
fs::path folderCalled(const fs::path &parent, Names names) {
    const Paths folders = foldersIn(parent);
    for (const std::string_view name : names) {
        const auto found =
            std::ranges::find(folders, name, [](const fs::path &path) { return lowerCase(path.filename().native()); });
        if (found != folders.end())
            return *found;
    }
    return {};
}

std::string splitCalled(const std::string &name) {
    static const std::map<std::string, std::string> splits{{"train", "train"}, {"training", "train"}, {"val", "val"},
                                                           {"valid", "val"},   {"validation", "val"}, {"test", "test"},
                                                           {"testing", "test"}};
    const auto found = splits.find(lowerCase(name));
    return found != splits.end() ? found->second : "";
}

void appendImagesBelow(const fs::path &folder, int depth, Paths &images) {
    const Listing listing(folder);
    std::ranges::copy(listing.images, std::back_inserter(images));
    for (const fs::path &inner : depth > 0 ? listing.folders : Paths()) {
        if (!isExport(inner))
            appendImagesBelow(inner, depth - 1, images);
    }
}

/// As deep as a split and a city.
Paths imagesBelow(const fs::path &folder) {
    Paths images;
    if (!folder.empty())
        appendImagesBelow(folder, 2, images);
    return images;
}

/// What an image and its labels have in common: their place, and their name without the words that tell them apart.
std::string sharedName(const fs::path &file, const fs::path &top) {
    static const std::regex ending(
        R"([-_. ](leftimg8bit|gt(fine|coarse)_label(train)?ids|label(train)?ids|train_id|masks?|labels?|seg|gt|image|img|rgb|jpe?g|png)$)");
    static const std::regex beginning(R"(^(mask|label|seg|gt|image|img|rgb)[-_. ]?(?=\d))");
    const std::string name =
        std::regex_replace(std::regex_replace(lowerCase(file.stem().native()), ending, ""), beginning, "");
    return lowerCase(file.parent_path().lexically_relative(top).native()) + '/' + name;
}

LabelCode codeOf(const fs::path &labels, LabelCode usual) {
    const std::string name = lowerCase(labels.stem().native());
    if (name.ends_with("labeltrainids") || name.ends_with("_train_id"))
        return LabelCode::CityscapesClasses;
    return name.ends_with("labelids") ? LabelCode::CityscapesIds : usual;
}

std::vector<LabelledImage> pairUp(const fs::path &images, const fs::path &labels, LabelCode code = LabelCode::Classes) {
    std::multimap<std::string, fs::path> byName;
    for (const fs::path &file : imagesBelow(labels))
        byName.emplace(sharedName(file, labels), file);
    const Paths files = imagesBelow(images);
    std::multiset<std::string> names;
    for (const fs::path &image : files)
        names.insert(sharedName(image, images));
    std::vector<LabelledImage> found;
    for (const fs::path &image : files) {
        const std::string name = sharedName(image, images);
        Paths candidates;
        for (auto [next, end] = byName.equal_range(name); next != end; ++next) {
            // Where images differ only in what was left out of their names, each needs labels of its very own.
            if (names.count(name) == 1 || next->second.stem() == image.stem())
                candidates.push_back(next->second);
        }
        LabelledImage &own = found.emplace_back(
            LabelledImage{.image = image, .split = splitCalled(*image.lexically_relative(images).begin())});
        if (candidates.empty())
            continue;
        own.labels = std::ranges::min(candidates, {}, [&](const fs::path &file) {
            return std::tuple(isJpegFile(file), codeOf(file, code) != LabelCode::CityscapesIds,
                              file.stem() != image.stem());
        });
        own.code = codeOf(own.labels, code);
    }
    return found;
}

/// Its archives are often unpacked into folders of their own.
fs::path cityscapesFolder(const fs::path &root, const std::string &name) {
    const fs::path own = folderCalled(root, {name});
    return own.empty() ? folderCalled(folderCalled(root, {name + "_trainvaltest"}), {name}) : own;
}

/// JPEGImages also holds the images of VOC's other tasks, so the lists say which count, or else the labels do.
std::vector<LabelledImage> ofVoc(const fs::path &root, std::vector<LabelledImage> all) {
    const fs::path lists = folderCalled(folderCalled(root, {"imagesets"}), {"segmentation"});
    std::map<std::string, std::string> splitByName;
    for (const fs::path &list : lists.empty() ? Paths() : Listing(lists).otherFiles) {
        const std::string split = splitCalled(list.stem());
        if (split.empty() || lowerCase(list.extension().native()) != ".txt")
            continue;
        const std::string text = lowerCase(readWithin(list, "list of images", 16 * MiB));
        if (text.find('\0') != std::string::npos)
            throw BadInput("The list of images " + inQuotes(list.string()) + " is not UTF-8 text; save it as that.");
        static const std::regex name(R"([^\s\xEF\xBB\xBF\x1A][^\r\n\t]{0,255})");
        for (std::sregex_iterator line(text.begin(), text.end(), name); line != std::sregex_iterator(); ++line)
            splitByName[line->str().substr(0, line->str().find_last_not_of(' ') + 1)] = split;
    }
    for (LabelledImage &one : all) {
        const auto listed = splitByName.find(lowerCase(fs::path(one.image).stem().native()));
        one.split = listed != splitByName.end() ? listed->second : "";
    }
    std::erase_if(all, [](const LabelledImage &one) { return one.split.empty() && one.labels.empty(); });
    std::ranges::sort(all, {}, [](const LabelledImage &one) { return std::tie(one.split, one.image); });
    return all;
}

std::vector<LabelledImage> directlyIn(const fs::path &root) {
    if (const fs::path images = cityscapesFolder(root, "leftimg8bit"); !images.empty()) {
        const fs::path fine = cityscapesFolder(root, "gtfine");
        return pairUp(images, fine.empty() ? cityscapesFolder(root, "gtcoarse") : fine, LabelCode::CityscapesIds);
    }
    const fs::path images = folderCalled(root, {"images", "jpegimages", "image", "imgs", "img", "img_dir"});
    if (images.empty())
        return {};
    if (const fs::path labels = folderCalled(root, {"segmentationclass", "segmentationclassaug"}); !labels.empty())
        return ofVoc(root, pairUp(images, labels));
    if (const fs::path masks = folderCalled(folderCalled(folderCalled(root, {"labels"}), {"sem_seg"}), {"masks"});
        !masks.empty())
        return pairUp(folderCalled(images, {"10k"}), masks, LabelCode::CityscapesClasses);
    for (const std::string_view name : {"labels", "masks", "label", "mask", "annotations", "ann_dir"}) {
        const fs::path labels = folderCalled(root, {name});
        std::vector<LabelledImage> found = labels.empty() ? std::vector<LabelledImage>() : pairUp(images, labels);
        if (std::ranges::any_of(found, [](const LabelledImage &one) { return !one.labels.empty(); }))
            return found;
    }
    return {};
}

} // namespace

std::vector<LabelledImage> findLabelledImages(const fs::path &folder) {
    std::vector<LabelledImage> found = directlyIn(folder);
    if (!found.empty())
        return found;
    if (const fs::path inner = folderCalled(folder, {"vocdevkit", "voc2012", "voc2007", "bdd100k", "seg"});
        !inner.empty() && !fs::is_symlink(inner))
        found = findLabelledImages(inner);
    for (const fs::path &part : found.empty() ? foldersIn(folder) : Paths()) {
        const std::string split = splitCalled(part.filename());
        for (LabelledImage &one : split.empty() ? std::vector<LabelledImage>() : directlyIn(part))
            found.emplace_back(std::move(one)).split = split;
    }
    return found;
}

} // namespace blindspot
