#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/coco_categories.h"
#include "scene/image_header.h"
#include "scene/limits.h"
#include "scene/sources.h"

#include <cmath>
#include <set>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view InstancesPrefix = "instances_";

/// "val2017" for instances_val2017.json.
std::string partNameOf(const fs::path &file) {
    const std::string stem = file.stem();
    return stem.starts_with(InstancesPrefix) ? stem.substr(InstancesPrefix.size()) : stem;
}

/// Where COCO, CVAT, FiftyOne, Label Studio and Roboflow put a file's images.
Paths imageFoldersFor(const fs::path &file) {
    const fs::path beside = fs::absolute(file).lexically_normal().parent_path();
    const fs::path root = beside.parent_path();
    const std::string part = partNameOf(file);
    Paths folders{beside, beside / part, beside / "images", beside / "data"};
    if (lowerCase(beside.filename().native()) == "annotations")
        folders.insert(folders.end(), {root / part, root / "images" / part, root / "images", root});
    return folders;
}

/// Empty if it is not there. Labelling tools may write the path that it had on their own machine.
fs::path imageIn(const fs::path &folder, std::string name) {
    std::ranges::replace(name, '\\', '/');
    for (const fs::path &image : {folder / fs::path(name).relative_path(), folder / fs::path(name).filename()}) {
        if (std::error_code error; fs::is_regular_file(image, error))
            return image.lexically_normal();
    }
    return {};
}

/// As it is read, which is upright. None if it is damaged, which reading its pixels will say.
std::optional<ImageSize> uprightSizeOf(const fs::path &image) try {
    constexpr int FirstOnItsSide = 5;
    std::string bytes = readWithin(image, "image", limits::ImageBytes);
    const auto [size, encoding] = readImageHeader(bytes);
    return encoding.orientation >= FirstOnItsSide ? ImageSize{size.height, size.width} : size;
} catch (const BadInput &) {
    return {};
}

/// Across and down. Copies of a data set often have smaller images and the original's annotations.
std::array<double, 2> scaleOfBoxes(const CocoFile::Image &image) {
    const std::optional<ImageSize> size =
        image.width > 0 && image.height > 0 && !image.boxes.empty() ? uprightSizeOf(image.file) : std::nullopt;
    if (!size)
        return {1, 1};
    const std::array scale{static_cast<double>(size->width) / image.width,
                           static_cast<double>(size->height) / image.height};
    if (std::abs(scale[0] - scale[1]) > 1 / image.width + 1 / image.height) // Each side may be rounded.
        throw BadInput("The image " + inQuotes(image.file) + " is " + Extent{size->height, size->width}.text() +
                       ", but its boxes are for one of " +
                       Extent{std::llround(image.height), std::llround(image.width)}.text() +
                       "; give the image that was annotated, turned as it was then.");
    return scale;
}

class CocoSet : public FrameSource {
public:
    CocoSet(const fs::path &file, CocoFile contents, const Card &card)
        : subject_("The annotation file " + inQuotes(file.string())), images_(std::move(contents.images)),
          views_(viewsOfUnnamedImages(card)) {
        catalogue.kind = SceneKind::Coco;
        const fs::path folder = findImages(imageFoldersFor(file));
        putInRigOrder(card.cameras);
        for (size_t first = 0; first < images_.size(); first += views_.size())
            catalogue.addFrame("", fs::path(images_[first].file).lexically_proximate(folder));
        if (contents.hasAnnotations)
            chooseLabels(contents.categories, card);
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        const size_t first = index * views_.size();
        const auto own = std::span(images_).subspan(first, std::min(views_.size(), images_.size() - first));
        FrameOutline found{.frame = {.cameras = views_, .fillerViews = static_cast<int>(views_.size() - own.size())}};
        std::vector<ImageBox> boxes;
        for (const CocoFile::Image &image : own) {
            if (labels_)
                addBoxes(boxes, image, *labels_, static_cast<int>(found.images.size()));
            found.images.emplace_back(image.file);
        }
        found.images.resize(views_.size(), own.back().file);
        if (labels_)
            found.frame.imageBoxes = std::move(boxes);
        return found;
    }

private:
    static void addBoxes(std::vector<ImageBox> &boxes, const CocoFile::Image &image, const std::vector<int> &labels,
                         int view) {
        const auto [across, down] = scaleOfBoxes(image);
        for (const auto &[category, area, isCrowd] : image.boxes) {
            if (labels[category] >= 0)
                boxes.push_back({view,
                                 labels[category],
                                 {area[0] * across, area[1] * down, area[2] * across, area[3] * down},
                                 isCrowd});
        }
    }

    /// Gives the images their paths, and drops those that are missing.
    fs::path findImages(const Paths &folders) {
        const auto folder = std::ranges::find_if(folders, [this](const fs::path &path) {
            return isThere(path) && std::ranges::any_of(images_, [&](const CocoFile::Image &image) {
                       return !imageIn(path, image.file).empty();
                   });
        });
        if (images_.empty())
            throw BadInput(subject_ + " lists no images.");
        if (folder == folders.end())
            throw BadInput(subject_ + " lists images such as " + inQuotes(images_.front().file) +
                           ", but none is there; put them beside it, or in a folder 'images' beside it.");
        Paths missing;
        std::set<std::string> listed;
        for (CocoFile::Image &image : images_) {
            const fs::path path = imageIn(*folder, image.file);
            if (path.empty())
                missing.push_back(*folder / image.file);
            else if (!listed.insert(path).second)
                throw BadInput(subject_ + " has two entries for the image " + inQuotes(path.string()) +
                               "; give each image one entry, with its path from " + inQuotes(folder->string()) + ".");
            image.file = path;
        }
        std::erase_if(images_, [](const CocoFile::Image &image) { return image.file.empty(); });
        Paths unlisted = Listing(*folder).images;
        std::erase_if(unlisted, [&](const fs::path &image) { return listed.contains(image); });
        if (!missing.empty())
            catalogue.notes.push_back("Annotated but not there, and so left out: " + describeImages(missing, *folder) +
                                      ".");
        if (!unlisted.empty())
            catalogue.notes.push_back("Not in the annotations, and so left out: " + describeImages(unlisted, *folder) +
                                      ".");
        return *folder;
    }

    /// If the images are one frame of these cameras.
    void putInRigOrder(const Cameras &cameras) {
        if (images_.size() != cameras.size())
            return;
        std::vector<CocoFile::Image> rig;
        for (const std::string &camera : cameras) {
            std::ranges::copy_if(images_, std::back_inserter(rig), [&](const CocoFile::Image &image) {
                return matchCamera(fs::path(image.file).stem().native(), camera) != NameMatch::None;
            });
        }
        if (std::ranges::is_permutation(rig, images_, {}, &CocoFile::Image::id, &CocoFile::Image::id)) {
            images_ = std::move(rig);
            views_ = cameras;
        }
    }

    void chooseLabels(const std::vector<CocoFile::Category> &categories, const Card &card) {
        std::set<std::vector<std::string>> classLists;
        for (const OutputCard &head : card.heads()) {
            if (head.isBoxes())
                classLists.insert(head.classes);
        }
        if (classLists.size() > 1)
            catalogue.notes.emplace_back("The card's 2D detectors have different classes, so there is no AP.");
        if (classLists.size() != 1)
            return;
        CategoryLabels found = labelCategories(categories, *classLists.begin(), subject_);
        labels_ = std::move(found.labels);
        if (!found.note.empty())
            catalogue.notes.push_back(found.note);
    }

    std::string subject_;
    std::vector<CocoFile::Image> images_;
    Cameras views_;
    std::optional<std::vector<int>> labels_; ///< By category. None if no head takes the boxes.
};

/// Keeps those that pass the test, unless none does.
void narrowFiles(Paths &files, const std::function<bool(const fs::path &)> &isWanted) {
    if (std::ranges::any_of(files, isWanted))
        std::erase_if(files, std::not_fn(isWanted));
}

Paths annotationFilesOf(const Listing &top) {
    Paths files = top.otherFiles;
    std::ranges::copy(Listing(top.folder / "annotations").otherFiles, std::back_inserter(files));
    std::erase_if(files, std::not_fn(mayBeCocoFile));
    if (!files.empty())
        return files;
    // The folder may be one part's images.
    const fs::path parent = (fs::absolute(top.folder) / "").lexically_normal().parent_path().parent_path();
    const std::string name = std::string(InstancesPrefix) + lastPartOf(top.folder) + ".json";
    for (const fs::path &root : {parent, parent.filename() == "images" ? parent.parent_path() : parent}) {
        if (isThere(root / "annotations" / name))
            return {root / "annotations" / name};
    }
    return {};
}

} // namespace

Source openCocoFile(const fs::path &file, const Card &card) {
    std::optional<CocoFile> contents = mayBeCocoFile(file) ? readCocoFile(file) : std::nullopt;
    return contents ? std::make_unique<CocoSet>(file, std::move(*contents), card) : nullptr;
}

Source openCocoFolder(const Listing &top, const Card &card) {
    Paths files = std::ranges::any_of(card.heads(), &OutputCard::isBoxes) ? annotationFilesOf(top) : Paths();
    const bool hasChoice = files.size() > 1;
    narrowFiles(files, [](const fs::path &file) { return file.filename().native().starts_with(InstancesPrefix); });
    narrowFiles(files, [&](const fs::path &file) {
        return isThere(top.folder / partNameOf(file)) || isThere(top.folder / "images" / partNameOf(file));
    });
    narrowFiles(files, [](const fs::path &file) { return partNameOf(file).starts_with("val"); });
    if (files.size() > 1)
        throw BadInput("The scene folder " + inQuotes(top.folder.string()) + " has more than one annotation file (" +
                       inQuotes(files[0].filename().string()) + " and " + inQuotes(files[1].filename().string()) +
                       "); give the one that you mean as the scene.");
    Source source = files.empty() ? nullptr : openCocoFile(files.front(), card);
    if (source && hasChoice)
        source->catalogue.notes.push_back("The annotations are those of " + inQuotes(files[0].filename().string()) +
                                          "; for others, give their file as the scene.");
    return source;
}

} // namespace blindspot
