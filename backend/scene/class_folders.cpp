#include "core/text.h"
#include "scene/sources.h"

#include <map>
#include <sstream>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

constexpr int32_t NoClass = -1;

/// "Golden retriever" and "golden_retriever" are one name.
std::string plainName(std::string_view name) {
    std::string plain = lowerCase(name);
    std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
    return plain;
}

/// A class may list its synonyms, as in "tabby, tabby cat". A whole name wins over another class's synonym.
std::map<std::string, int32_t> classesByName(const std::vector<std::string> &classes) {
    std::map<std::string, int32_t> byName;
    for (int32_t index = 0; const std::string &name : classes)
        byName.emplace(plainName(name), index++);
    for (int32_t index = 0; const std::string &name : classes) {
        std::istringstream synonyms(name);
        for (std::string synonym; std::getline(synonyms, synonym, ',');)
            byName.emplace(plainName(synonym), index);
        ++index;
    }
    return byName;
}

class ClassFolders : public FrameSource {
public:
    ClassFolders(std::vector<Listing> folders, const Card &card) : views_(viewsOfUnnamedImages(card)) {
        catalogue.kind = SceneKind::LabelledImages;
        // By bytes, which is how torchvision's ImageFolder numbers classes.
        std::ranges::sort(folders, {}, [](const Listing &listing) { return listing.folder.native(); });
        const std::vector<int32_t> classes = numberClasses(folders, card.output.classes);
        for (size_t place = 0; place < folders.size(); ++place) {
            for (const fs::path &image : folders[place].images)
                images_.push_back({image.string(), classes[place]});
        }
        for (size_t first = 0; first < images_.size(); first += views_.size()) {
            const fs::path image = images_[first].path;
            catalogue.addFrame(image.parent_path().filename().string(), image.filename().string());
        }
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        FrameOutline found{.frame = {.cameras = views_}};
        std::vector<int32_t> classes;
        for (size_t place = index * views_.size(); place < (index + 1) * views_.size(); ++place) {
            const Labelled &image = images_[std::min(place, images_.size() - 1)];
            found.frame.fillerViews += place < images_.size() ? 0 : 1;
            const fs::path folder = found.images.emplace_back(image.path).parent_path();
            classes.push_back(image.trueClass);
            if (image.trueClass == NoClass && found.lacks.empty())
                found.lacks.push_back({"view_classes",
                                       "The folder " + inQuotes(folder.string()) +
                                           " is none of the card's classes, so the frame has no labels; give it the "
                                           "name of its class.",
                                       /*isFault=*/true});
        }
        if (found.lacks.empty())
            found.frame.viewClasses = {{std::ssize(views_)}, std::move(classes)};
        return found;
    }

private:
    struct Labelled {
        std::string path; ///< Far smaller than a path object, and there may be a million.
        int32_t trueClass = NoClass;
    };

    std::vector<int32_t> numberClasses(const std::vector<Listing> &folders, const std::vector<std::string> &names) {
        const std::map<std::string, int32_t> byName = classesByName(names);
        std::vector<int32_t> classes;
        for (const Listing &listing : folders) {
            const auto named = byName.find(plainName(listing.folder.filename().native()));
            classes.push_back(named != byName.end() ? named->second : NoClass);
        }
        if (std::ranges::max(classes) != NoClass)
            return classes;
        std::iota(classes.begin(), classes.end(), 0);
        if (names.size() != folders.size())
            catalogue.notes.push_back("No folder has the name of a class in the model's card, so the " +
                                      std::to_string(folders.size()) +
                                      " of them are its first classes, in sorted order.");
        return classes;
    }

    Cameras views_;
    std::vector<Labelled> images_;
};

} // namespace

Source openClassFolders(const fs::path &folder, std::vector<Listing> classes, const Card &card) {
    size_t images = 0;
    for (const Listing &listing : classes)
        images += listing.images.size();
    if (images < viewsOfUnnamedImages(card).size())
        throw BadInput("The scene folder " + inQuotes(folder.string()) + " has fewer images than the model's " +
                       std::to_string(card.cameras.size()) + " cameras, and none is named by camera; add some.");
    return std::make_unique<ClassFolders>(std::move(classes), card);
}

} // namespace blindspot
