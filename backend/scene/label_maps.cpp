#include "scene/label_maps.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/image_look.h"
#include "scene/name_words.h"

#include <array>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// How strongly a name says "label map". A mask may also be worn, and a chest may be normal.
enum class Hint : uint8_t { None, Everyday, Technical };

Hint hintOf(const std::string &word) {
    constexpr auto Everyday = std::to_array<std::string_view>(
        {"mask", "label", "normal", "instance", "parts", "flow", "alpha", "matte", "target", "truth", "ann"});
    constexpr auto Technical = std::to_array<std::string_view>(
        {"masks", "labels", "labelids",    "labelmap",     "normals",       "instances",   "seg",       "segs",
         "segm",  "segmap", "semseg",      "segmentation", "segmentations", "semantic",    "semantics", "panoptic",
         "gt",    "gtfine", "groundtruth", "anno",         "annotation",    "annotations", "trimap",    "trimaps",
         "depth", "depths", "depthmap",    "disp",         "disparity"});
    if (isAmong(word, Technical) || word.ends_with("annot"))
        return Hint::Technical;
    return isAmong(word, Everyday) ? Hint::Everyday : Hint::None;
}

/// What a file's or a folder's name says.
struct Name {
    Name(std::string_view text, const Cameras &cameras) {
        constexpr auto OfPeople = std::to_array<std::string_view>({"no", "non", "with", "without"}); // "no_mask"
        const Words words = splitWords(text);
        const bool isClass =
            std::ranges::any_of(words, [&](const std::string &word) { return isAmong(word, OfPeople); });
        for (const std::string &word : words) {
            const auto hasWord = [&](const std::string &camera) { return isAmong(word, splitWords(camera)); };
            const Hint said = hintOf(word) == Hint::None || isClass || std::ranges::any_of(cameras, hasWord)
                                  ? Hint::None
                                  : hintOf(word);
            hint = std::max(hint, said);
            saysPhoto = saysPhoto || isPhotoWord(word);
            if (said == Hint::None && !isPhotoWord(word))
                subject += word + " ";
            if (said != Hint::None)
                kind += word + " ";
        }
    }

    Hint hint = Hint::None;
    bool saysPhoto = false;
    std::string subject; ///< The words that a photograph and its maps share: "rgb_7" and "7_depth" both have 7.
    std::string kind;    ///< The words that gave the hint.
};

enum class Verdict : uint8_t { Photograph, Doubt, Map };

/// An image that may be a label map.
struct Suspect {
    fs::path image;
    fs::path photograph; ///< The image that it would go with, or else any that is beside it; or empty.
    Hint hint = Hint::None;
};

/// It must look more like a map than the photograph does, since some data sets consist of drawings or of X-rays.
Verdict judge(const Suspect &suspect) {
    const ImageLook image = lookOf(suspect.image);
    if (image.look == Look::Colour)
        return Verdict::Photograph;
    const ImageLook photograph = suspect.photograph.empty() ? ImageLook{Look::Grey} : lookOf(suspect.photograph);
    const bool fits = suspect.hint != Hint::None || std::abs(photograph.elongation / image.elongation - 1) < 0.02;
    if (image.look <= photograph.look || !fits)
        return Verdict::Photograph;
    if (image.look > Look::Grey || suspect.hint == Hint::Technical)
        return Verdict::Map;
    return suspect.hint == Hint::None ? Verdict::Doubt : Verdict::Photograph;
}

/// Evenly spread, and enough to stand for files that were made alike.
template <class Item> std::vector<Item> sampleOf(const std::vector<Item> &items, size_t most) {
    std::vector<Item> sample;
    const size_t count = std::min(items.size(), most);
    sample.reserve(count);
    for (size_t place = 0; place < count; ++place)
        sample.push_back(items[place * items.size() / count]);
    return sample;
}

/// Of suspects that are named alike. A large family is judged by a sample, unless that is of mixed kinds.
std::vector<Verdict> judgeFamily(const std::vector<Suspect> &family) {
    constexpr size_t SampleSize = 16;
    std::vector<Verdict> verdicts;
    std::ranges::transform(sampleOf(family, SampleSize), std::back_inserter(verdicts), judge);
    if (const Verdict least = std::ranges::min(verdicts); least == std::ranges::max(verdicts)) {
        verdicts.resize(family.size(), least);
    } else if (verdicts.size() < family.size()) {
        verdicts.clear();
        std::ranges::transform(family, std::back_inserter(verdicts), judge);
    }
    return verdicts;
}

using Families = std::map<std::string, std::vector<Suspect>>;
using ImagesByName = std::unordered_multimap<std::string, const fs::path *>;

/// Adds x.png if there is an x.jpg, or x_L.png if there is an x.png. Returns whether there is such an image.
bool addIfNamedAfterAnother(Families &families, const fs::path &image, Hint hint, const ImagesByName &byStem,
                            const Cameras &cameras) {
    const std::string stem = image.stem();
    for (size_t end = stem.size(); end > 0 && end != std::string::npos; end = stem.find_last_of("_-. ", end - 1)) {
        const auto [first, last] = byStem.equal_range(stem.substr(0, end));
        const auto other = std::find_if(first, last, [&](const auto &entry) { return *entry.second != image; });
        if (other == last)
            continue;
        const auto isItsName = [&](const std::string &camera) { return matchCamera(stem, camera) == NameMatch::Exact; };
        if (end < stem.size() && std::ranges::any_of(cameras, isItsName)) // CAM_FRONT_LEFT is no map of CAM_FRONT.
            return false;
        Words added = splitWords(stem.substr(end));
        std::erase_if(added, isNumber);
        families[joined(added) + image.extension().string()].push_back({image, *other->second, hint});
        return true;
    }
    return false;
}

/// Sorts a folder's images into those whose names show them to be maps, and those whose pixels must decide.
void findSuspects(const Listing &listing, const Cameras &cameras, std::set<fs::path> &maps, Families &families) {
    std::vector<Name> names;
    ImagesByName bySubject;
    ImagesByName byStem;
    const fs::path *anyPhotograph = nullptr;
    for (const fs::path &image : listing.images) {
        if (names.emplace_back(image.stem().native(), cameras).hint != Hint::None)
            continue;
        bySubject.emplace(names.back().subject, &image);
        byStem.emplace(image.stem(), &image);
        anyPhotograph = anyPhotograph == nullptr || isJpegFile(image) ? &image : anyPhotograph;
    }
    for (size_t place = 0; place < names.size(); ++place) {
        const fs::path &image = listing.images[place];
        const Name &name = names[place];
        const bool isHinted = name.hint != Hint::None;
        if (isHinted && (lowerCase(image.stem().native()) == "labels" || bySubject.contains(name.subject)))
            maps.insert(image);
        else if ((isHinted || !isJpegFile(image)) &&
                 !addIfNamedAfterAnother(families, image, name.hint, byStem, cameras) && isHinted &&
                 anyPhotograph != nullptr)
            families[name.kind + "/" + image.extension().string()].push_back({image, *anyPhotograph, name.hint});
    }
}

/// A folder of images, and what its names say.
struct Folder {
    Folder(Listing &source, const Cameras &cameras) : listing(&source) {
        const Name name(source.folder.filename().native(), cameras);
        Hint ofFiles = Hint::Everyday;
        for (const fs::path &image : sampleOf(source.images, SampleSize))
            ofFiles = std::min(ofFiles, Name(image.stem().native(), cameras).hint);
        hint = std::max(name.hint, ofFiles);
        saysPhoto = name.saysPhoto && hint == Hint::None;
    }

    static constexpr size_t SampleSize = 5;
    Listing *listing;
    Hint hint = Hint::None;
    bool saysPhoto = false;
};

/// The photographs that other folders may hold the maps of.
class Photographs {
public:
    Photographs(const std::vector<const Folder *> &folders, const Cameras &cameras) : cameras_(&cameras) {
        for (const Folder *folder : folders) {
            for (const fs::path &image : folder->listing->images)
                bySubject_.emplace(Name(image.stem().native(), cameras).subject, Entry{&image, folder});
        }
        if (!folders.empty())
            any_ = folders.front()->listing->images.front();
    }

    Verdict judgeFolder(const Folder &folder) const {
        std::vector<Suspect> sample;
        size_t paired = 0;
        bool isBesideImages = false; // As masks/ is beside images/.
        for (const fs::path &image : sampleOf(folder.listing->images, Folder::SampleSize)) {
            const auto found = bySubject_.find(Name(image.stem().native(), *cameras_).subject);
            const bool isPaired = found != bySubject_.end() && found->second.folder != &folder;
            sample.push_back({image, isPaired ? *found->second.image : any_, folder.hint});
            paired += isPaired ? 1 : 0;
            isBesideImages = isBesideImages || (isPaired && found->second.folder->saysPhoto);
        }
        const bool isPaired = paired * 2 > sample.size();
        const auto lookLikeMaps = [&] {
            return std::ranges::all_of(sample, [](const Suspect &suspect) { return judge(suspect) == Verdict::Map; });
        };
        if (folder.hint == Hint::Technical)
            return isPaired || lookLikeMaps() ? Verdict::Map : Verdict::Photograph;
        if (folder.hint == Hint::Everyday)
            return (isPaired && isBesideImages) || (!any_.empty() && lookLikeMaps()) ? Verdict::Map
                                                                                     : Verdict::Photograph;
        if (!isPaired || !(isBesideImages || isJpegFile(sample.front().photograph)) || !lookLikeMaps())
            return Verdict::Photograph;
        return isBesideImages ? Verdict::Map : Verdict::Doubt; // The files of two classes may be numbered alike.
    }

private:
    struct Entry {
        const fs::path *image;
        const Folder *folder;
    };

    const Cameras *cameras_;
    std::unordered_map<std::string, Entry> bySubject_;
    fs::path any_;
};

} // namespace

void LabelMaps::takeFiles(std::span<Listing> listings) {
    std::set<fs::path> maps;
    Families families;
    for (const Listing &listing : listings)
        findSuspects(listing, cameras_, maps, families);
    for (const auto &[pattern, family] : families) {
        const std::vector<Verdict> verdicts = judgeFamily(family);
        for (size_t place = 0; place < family.size(); ++place) {
            const Suspect &suspect = family[place];
            if (verdicts[place] == Verdict::Map)
                maps.insert(suspect.image);
            if (verdicts[place] == Verdict::Doubt && doubt_.empty())
                doubt_ = "The grey image " + inQuotes(suspect.image.string()) +
                         " may be a photograph, or a label map of " + inQuotes(suspect.photograph.filename().string()) +
                         "; end the names of label maps in _mask or _depth, or give photographs names of their own.";
        }
    }
    for (Listing &listing : listings)
        std::erase_if(listing.images, [&](const fs::path &image) { return maps.contains(image); });
    taken_.insert(taken_.end(), maps.begin(), maps.end());
}

void LabelMaps::takeFolders(std::span<Listing> listings, const std::function<bool(const std::string &)> &isClass) {
    // More folders than this are classes or frames, whose files are named alike as a matter of course.
    constexpr size_t FewFolders = 8;
    std::vector<Folder> folders;
    for (Listing &listing : listings) {
        if (!listing.images.empty())
            folders.emplace_back(listing, cameras_);
    }
    std::vector<const Folder *> suspects;
    std::vector<const Folder *> others;
    for (const Folder &folder : folders) {
        const bool isTop = folder.listing == &listings.front();
        if (isTop || folder.hint == Hint::None)
            others.push_back(&folder);
        if (!isTop && !folder.saysPhoto && (folder.hint != Hint::None || folders.size() <= FewFolders) &&
            !isClass(folder.listing->folder.filename()))
            suspects.push_back(&folder);
    }
    if (suspects.empty())
        return;
    std::ranges::stable_sort(others, std::greater(), [](const Folder *folder) {
        return std::pair(folder->saysPhoto, isJpegFile(folder->listing->images.front()));
    });
    others.resize(std::min(others.size(), FewFolders));
    const Photographs photographs(others, cameras_);
    std::vector<Listing *> ofMaps;
    for (const Folder *folder : suspects) {
        const Verdict verdict = photographs.judgeFolder(*folder);
        if (verdict == Verdict::Map)
            ofMaps.push_back(folder->listing);
        if (verdict == Verdict::Doubt && doubt_.empty())
            doubt_ = "The folder " + inQuotes(folder->listing->folder.string()) +
                     " may be a class, or hold the label maps of the photographs beside it; list it among the "
                     "\"classes\" in the model's card, or give the photographs' folder as the scene.";
    }
    for (Listing *listing : ofMaps)
        std::ranges::move(std::exchange(listing->images, {}), std::back_inserter(taken_));
}

void LabelMaps::requireNoDoubt() const {
    if (!doubt_.empty())
        throw BadInput(doubt_);
}

std::string describeLabelMaps(const Paths &maps, const fs::path &scene) {
    return "Left out as masks, depth or other label maps: " + describeImages(maps, scene) + ".";
}

} // namespace blindspot
