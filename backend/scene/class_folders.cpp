#include "core/text.h"
#include "scene/class_numbers.h"
#include "scene/sources.h"

namespace blindspot {
namespace {

namespace fs = std::filesystem;

class ClassFolders : public FrameSource {
public:
    ClassFolders(std::vector<Listing> folders, const Card &card) : views_(viewsOfUnnamedImages(card)) {
        // The frames' order, which no card changes.
        std::ranges::sort(folders, {}, [](const Listing &listing) { return listing.folder.native(); });
        const ClassNumbers numbers = numberClasses(folders, card.output.classes);
        catalogue.kind = numbers.classes.empty() ? SceneKind::LooseImages : SceneKind::LabelledImages;
        unmatchedClasses_ = numbers.arePlaces ? static_cast<int>(folders.size()) : 0;
        if (!numbers.note.empty())
            catalogue.notes.push_back(numbers.note);
        for (size_t place = 0; place < folders.size(); ++place) {
            for (const fs::path &image : folders[place].images)
                images_.push_back({image.string(), numbers.classes.empty() ? NoClass : numbers.classes[place]});
        }
        for (size_t first = 0; first < images_.size(); first += views_.size()) {
            const fs::path image = images_[first].path;
            catalogue.addFrame(image.parent_path().filename().string(), image.filename().string());
        }
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        FrameOutline found{.frame = {.cameras = views_, .unmatchedClasses = unmatchedClasses_}};
        const bool hasLabels = catalogue.kind == SceneKind::LabelledImages;
        std::vector<int32_t> classes;
        for (size_t place = index * views_.size(); place < (index + 1) * views_.size(); ++place) {
            const Labelled &image = images_[std::min(place, images_.size() - 1)];
            found.frame.fillerViews += place < images_.size() ? 0 : 1;
            const fs::path folder = found.images.emplace_back(image.path).parent_path();
            classes.push_back(image.trueClass);
            if (hasLabels && image.trueClass == NoClass && found.lacks.empty())
                found.lacks.push_back({"view_classes",
                                       "The folder " + inQuotes(folder.string()) +
                                           " names none of the card's classes, or more than one, so the frame has no "
                                           "labels; give it a name that only its class has.",
                                       /*isFault=*/true});
        }
        if (hasLabels && found.lacks.empty())
            found.frame.viewClasses = {{std::ssize(views_)}, std::move(classes)};
        return found;
    }

private:
    struct Labelled {
        std::string path; ///< Far smaller than a path object, and there may be a million.
        int32_t trueClass = NoClass;
    };

    Cameras views_;
    std::vector<Labelled> images_;
    int unmatchedClasses_ = 0;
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
