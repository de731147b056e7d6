#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/class_numbers.h"
#include "scene/image_file.h"
#include "scene/label_maps.h"
#include "scene/sources.h"

#include <unistd.h>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// By itself "back" may be a class, or what a photograph shows.
bool isSurelyCamera(const std::string &name, const std::string &camera) {
    return matchCamera(name, camera) == NameMatch::Exact &&
           (lowerCase(name) == lowerCase(camera) || lowerCase(name).find("cam") != std::string::npos);
}

/// Whether the images are meant as one frame of these cameras, even if some are missing or doubled.
/// A "front door.jpg" among other photographs is not.
bool isRig(const Listing &listing, const Cameras &cameras) {
    size_t namedCameras = 0;
    size_t namingImages = 0;
    for (const std::string &camera : cameras) {
        const Paths images = listing.imagesOf(camera);
        if (!images.empty() && isSurelyCamera(images.front().stem(), camera))
            return true;
        namedCameras += images.empty() ? 0 : 1;
        namingImages += images.size();
    }
    if (cameras.size() == 1) // Its numbered images are so many frames.
        return namingImages == 1;
    return namingImages > 0 && (namedCameras * 2 >= cameras.size() || namingImages * 2 >= listing.images.size());
}

bool hasCameraFolders(const Listing &listing, const Cameras &cameras) {
    size_t found = 0;
    for (const std::string &camera : cameras) {
        const fs::path folder = listing.folderOf(camera);
        // A frame's folder may be called "front" too.
        const auto isElsewhere = [&, inside = Listing(folder)](const std::string &other) {
            return other != camera && !inside.imagesOf(other).empty();
        };
        if (folder.empty() || isExport(folder) || std::ranges::any_of(cameras, isElsewhere))
            continue;
        if (isSurelyCamera(folder.filename(), camera) || ++found * 2 >= cameras.size())
            return true;
    }
    return false;
}

/// Images that name the usual cameras must not pass for other cameras' by their order.
bool namesOtherCameras(const Listing &listing, const Card &card) {
    const Cameras usual = Card().cameras;
    const auto isWanted = [&](const std::string &camera) {
        return matchCamera(card.cameras.front(), camera) != NameMatch::None;
    };
    if (card.cameras.size() == 1 && (std::ranges::none_of(usual, isWanted) || listing.hasImageOfAny(card.cameras)))
        return false;
    return isRig(listing, usual);
}

Paths foldersWhere(const std::vector<Listing> &listings, const std::function<bool(const Listing &)> &isWanted) {
    Paths folders;
    for (const Listing &listing : listings) {
        if (isWanted(listing))
            folders.push_back(listing.folder);
    }
    return folders;
}

/// Null unless one of them is a frame. Then every folder with a camera's image counts, whole or not.
Source openFrameFolders(const std::vector<Listing> &listings, const Cameras &cameras, const Paths &labelMaps = {}) {
    if (std::ranges::none_of(listings, [&](const Listing &listing) { return isRig(listing, cameras); }))
        return nullptr;
    return openRigFolders(
        foldersWhere(listings, [&](const Listing &listing) { return listing.hasImageOfAny(cameras); }), cameras,
        labelMaps);
}

Source openFile(const fs::path &file, const Card &card, const IndexProgress &progress) {
    const fs::path folder = fs::absolute(file).parent_path();
    if (file.extension() == ".json" && holdsTables(folder))
        return openNuScenes({folder}, card, progress);
    if (Source annotated = openCocoFile(file, card))
        return annotated;
    if (!hasImageExtension(file))
        throw BadInput("The scene " + inQuotes(file.string()) +
                       " is a file, but not a JPEG, PNG, BMP, TIFF or WebP image; give an image, a folder of images, "
                       "a file of COCO annotations or a nuScenes data root.");
    return openSingleImage(file, card);
}

Source withNote(Source source, const std::string &note) {
    source->catalogue.notes.push_back(note);
    return source;
}

Source withNoteOnMaps(Source source, Paths maps, const fs::path &scene) {
    if (source->catalogue.kind == SceneKind::RigFolders) // That one is read.
        std::erase_if(maps, isMapOfFrame);
    return maps.empty() ? std::move(source) : withNote(std::move(source), describeLabelMaps(maps, scene));
}

Source withNoteOnStrays(Source source, const Paths &strays, const fs::path &scene, const std::string &place) {
    if (strays.empty())
        return source;
    return withNote(std::move(source), "Left out for lying " + place + ": " + describeImages(strays, scene) + ".");
}

/// The first folder within these that holds images, or an empty path.
fs::path deeperImagesIn(const std::vector<Listing> &listings) {
    for (const Listing &listing : listings) {
        for (const fs::path &folder : listing.folders) {
            if (!isExport(folder) && !Listing(folder).images.empty())
                return folder;
        }
    }
    return {};
}

/// For a folder in which nothing but exports names the card's cameras.
Source openUnnamed(const Listing &top, std::vector<Listing> below, const std::vector<Listing> &exports,
                   const Card &card, const LabelMaps &maps) {
    const auto isOtherRig = [&](const Listing &listing) { return namesOtherCameras(listing, card); };
    if (isOtherRig(top) || std::ranges::any_of(below, isOtherRig))
        throw BadInput("The scene folder " + inQuotes(top.folder.string()) + " has no image for " +
                       joined(card.cameras) + ", only for other cameras; name those under \"cameras\" in the model's " +
                       "card, or add one named like " + card.cameras.front() + ".jpg.");
    maps.requireNoDoubt();
    Paths loose = top.photographs();
    size_t labelled = 0;
    for (Listing &listing : below) {
        listing.images = listing.photographs();
        labelled += listing.images.size();
    }
    std::erase_if(below, [](const Listing &listing) { return listing.images.empty(); });
    if (labelled > loose.size() && (below.size() > 1 || loose.empty()))
        return withNoteOnStrays(openClassFolders(top.folder, std::move(below), card), loose, top.folder,
                                "outside the scene's folders");
    // An export is a frame only where there are no others, or it would change their numbers.
    if (loose.empty() || !card.namesCameras || loose.size() % card.cameras.size() != 0) {
        if (Source exported = openFrameFolders(exports, card.cameras))
            return exported;
    }
    if (loose.empty()) {
        for (const Listing &exported : exports)
            std::ranges::copy(exported.photographs(), std::back_inserter(loose));
    }
    if (loose.empty() && !maps.taken().empty())
        throw BadInput("The scene folder " + inQuotes(top.folder.string()) + " has only label maps, " +
                       describeImages(maps.taken(), top.folder) + "; give the folder that holds the photographs.");
    if (loose.empty())
        throw BadInput("The scene folder " + inQuotes(top.folder.string()) + " has no images, such as " +
                       card.cameras.front() + ".jpg, and no nuScenes tables; give the folder that holds them.");
    Paths strays;
    for (const Listing &listing : below)
        std::ranges::copy(listing.images, std::back_inserter(strays));
    return withNoteOnStrays(openLooseImages(top.folder, std::move(loose), card), strays, top.folder, "in subfolders");
}

Source openRig(Listing rig, const Cameras &cameras) {
    LabelMaps maps(cameras);
    maps.takeFiles({&rig, 1});
    return withNoteOnMaps(openRigFolders({rig.folder}, cameras, maps.taken()), maps.taken(), rig.folder);
}

/// Null unless the folder is a segmentation data set.
Source openSegmentation(const fs::path &folder, const Card &card) {
    std::vector<LabelledImage> images = findLabelledImages(folder);
    const auto isInClassFolder = [isClass = classNameTest(card.output.classes), &folder](const LabelledImage &one) {
        const fs::path place = fs::path(one.image).parent_path();
        return fs::path(one.image).lexically_relative(folder).parent_path() == place.filename() &&
               isClass(place.filename());
    };
    if (images.empty() || isInClassFolder(images.front()))
        return nullptr;
    return openSegmentationSet(folder, std::move(images), card);
}

Source openFolder(const Listing &top, const Card &card, const IndexProgress &progress) {
    if (Source batches = openBatches(top, card))
        return batches;
    const Cameras &cameras = card.cameras;
    Paths tables;
    std::ranges::copy_if(top.folders, std::back_inserter(tables), holdsTables);
    const bool isDataRoot =
        std::ranges::any_of(tables, [](const fs::path &path) { return path.filename().native().starts_with("v1."); });
    if (holdsTables(top.folder))
        return openNuScenes({top.folder}, card, progress);
    if (isDataRoot)
        return openNuScenes(tables, card, progress);
    if (Source annotated = openCocoFolder(top, card))
        return annotated;
    for (const Listing &parent : {Listing(top.folder / "samples"), Listing(top.folder)}) {
        const bool isTree = hasCameraFolders(parent, cameras) || hasCameraFolders(parent, Card().cameras);
        if (isTree && !isRig(top, cameras) && tables.empty())
            return openCameraTree(parent.folder, cameras);
    }
    if (isRig(top, cameras))
        return openRig(top, cameras);
    if (Source labelled = openSegmentation(top.folder, card))
        return labelled;
    std::vector<Listing> listings{top};
    std::vector<Listing> exports;
    for (const fs::path &folder : top.folders)
        (isExport(folder) ? exports : listings).emplace_back(folder);
    LabelMaps maps(cameras);
    maps.takeFiles(listings);
    maps.takeFolders(listings, classNameTest(card.output.classes));
    const Listing withoutMaps = std::move(listings.front());
    listings.erase(listings.begin());
    if (Source frames = openFrameFolders(listings, cameras, maps.taken()))
        return withNoteOnMaps(std::move(frames), maps.taken(), top.folder);
    if (!tables.empty())
        return openNuScenes(tables, card, progress);
    const fs::path deeper = deeperImagesIn(listings);
    Source source = openUnnamed(withoutMaps, std::move(listings), exports, card, maps);
    if (!deeper.empty())
        source->catalogue.notes.push_back("Images that lie two folders down, as in " +
                                          inQuotes(deeper.lexically_proximate(top.folder).string()) +
                                          ", are left out.");
    return withNoteOnMaps(std::move(source), maps.taken(), top.folder);
}

} // namespace

Source recognise(const fs::path &path, const Card &card, const IndexProgress &progress) {
    if (!isThere(path))
        throw BadInput("The scene " + inQuotes(path.string()) + " does not exist.");
    if (std::error_code error; !fs::is_directory(path, error))
        return openFile(path, card, progress);
    if (access(path.c_str(), R_OK | X_OK) != 0)
        throw BadInput("The scene folder " + inQuotes(path.string()) + " cannot be read; check its permissions.");
    return openFolder(Listing(path), card, progress);
}

} // namespace blindspot
