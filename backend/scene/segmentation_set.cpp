#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/label_file.h"
#include "scene/name_words.h"
#include "scene/sources.h"

#include <map>
#include <utility>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// Whether the files are masks in black and white, where white is the class and not "leave this out". A sample
/// decides, unless all of it is black.
bool areBlackAndWhite(const std::vector<LabelledImage> &images) {
    constexpr size_t SampleSize = 32;
    const size_t stride = images.size() / SampleSize + 1;
    bool hasWhite = false;
    for (size_t first = 0; first < stride && !hasWhite; ++first) {
        for (size_t place = first; place < images.size(); place += stride) {
            if (images[place].code != LabelCode::Classes)
                return false;
            try {
                const Array<int32_t> labels =
                    images[place].labels.empty() ? Array<int32_t>() : readLabelFile(images[place].labels);
                if (!std::ranges::all_of(labels.elements(), isBlackOrWhiteLabel))
                    return false;
                hasWhite = hasWhite || std::ranges::any_of(labels.elements(), isWhiteLabel);
            } catch (const BadInput &) {
                if (first > 0) // Or files that cannot be read would all be tried. Their frames say so.
                    return hasWhite;
            }
        }
    }
    return hasWhite;
}

/// The place among `cameras` of the one that the image's name or folder has, and what its frame's images share.
std::optional<std::pair<size_t, std::string>> viewAndFrameOf(const fs::path &image, const Cameras &cameras) {
    for (size_t view = 0; view < cameras.size(); ++view) {
        if (matchCamera(image.stem().native(), cameras[view]) != NameMatch::None) {
            Words rest = splitWords(image.stem().native());
            const Words own = splitWords(cameras[view]);
            for (const std::string &word : own) {
                if (const auto found = std::ranges::find(rest, word); found != rest.end())
                    rest.erase(found);
            }
            const bool hasOwnFolder =
                matchCamera(image.parent_path().filename().native(), cameras[view]) == NameMatch::Exact;
            return {
                {view, (hasOwnFolder ? image.parent_path().parent_path() : image.parent_path()) / joined(rest, " ")}};
        }
        if (matchCamera(image.parent_path().filename().native(), cameras[view]) == NameMatch::Exact)
            return {{view, image.parent_path().parent_path() / image.stem()}};
    }
    return {};
}

/// Frame by frame, in the card's order. Empty if the images are not named by camera.
std::vector<LabelledImage> inRigOrder(const std::vector<LabelledImage> &images, const Card &card) {
    std::map<std::string, std::multimap<size_t, const LabelledImage *>, decltype(&comesBefore)> frames(comesBefore);
    const Cameras usual = Card().cameras;
    size_t named = 0;
    for (const LabelledImage &one : images) {
        const auto place = viewAndFrameOf(one.image, card.cameras);
        if (place)
            frames[place->second].emplace(place->first, &one);
        named += place || (card.namesCameras && viewAndFrameOf(one.image, usual)) ? 1 : 0;
    }
    if (named * 2 <= images.size())
        return {};
    std::vector<LabelledImage> ordered;
    for (const auto &[name, views] : frames) {
        for (size_t view = 0; view < card.cameras.size(); ++view) {
            if (views.count(view) == 1)
                ordered.push_back(*views.find(view)->second);
            else if (!card.namesCameras) // They may be for a model of one view.
                return {};
            else
                throw BadInput("The image " + inQuotes(views.begin()->second->image) +
                               " is named for a camera, but its frame has " + counted(views.count(view), "image") +
                               " for " + card.cameras[view] + "; name a frame's images alike but for the camera.");
        }
    }
    return ordered;
}

class SegmentationSet : public FrameSource {
public:
    SegmentationSet(const fs::path &folder, std::vector<LabelledImage> images, Cameras views, bool isRig)
        : views_(std::move(views)), images_(std::move(images)), areBlackAndWhite_(areBlackAndWhite(images_)) {
        catalogue.kind = SceneKind::Segmentation;
        Paths unlabelled;
        for (size_t place = 0; place < images_.size(); ++place) {
            const fs::path image = images_[place].image;
            const std::string &split = images_[place].split;
            std::string sequence = image.parent_path().lexically_relative(folder);
            if (lowerCase(sequence).find(split) == std::string::npos)
                sequence += '/' + split;
            if (firsts_.empty() || place - firsts_.back() == views_.size() ||
                (!isRig && sequence != catalogue.sequences.back().name)) {
                firsts_.push_back(place);
                catalogue.addFrame(sequence, image.filename());
                catalogue.sequences.back().split = split;
            }
            if (images_[place].labels.empty())
                unlabelled.push_back(image);
        }
        firsts_.push_back(images_.size());
        constexpr size_t MostNamed = 10;
        if (!unlabelled.empty())
            catalogue.notes.push_back("Without labels, and so left out of the figures that need them: " +
                                      describeImages(unlabelled, folder, MostNamed) + ".");
        if (areBlackAndWhite_)
            catalogue.notes.emplace_back(
                "The labels are black and white, so white is class 1 unless the card has a label_map.");
    }

    FrameOutline outline(size_t index, const IndexProgress & /*progress*/) override {
        const auto own = std::span(images_).subspan(firsts_[index], firsts_[index + 1] - firsts_[index]);
        FrameOutline found{.frame = {.cameras = views_, .fillerViews = static_cast<int>(views_.size() - own.size())}};
        Frame &frame = found.frame;
        frame.viewLabels.resize(views_.size());
        std::optional<LabelCode> code;
        for (const LabelledImage &one : own) {
            const size_t view = found.images.size();
            found.images.emplace_back(one.image);
            if (one.labels.empty()) {
                found.lacks.push_back(
                    {"view_labels", "The image " + inQuotes(one.image) + " has no labels.", /*isFault=*/true});
                continue;
            }
            try {
                if (std::exchange(code, one.code).value_or(one.code) != one.code)
                    throw BadInput(
                        "The labels " + inQuotes(one.labels) +
                        " are numbered otherwise than those before them; give all images labels of one kind.");
                frame.viewLabels[view] = readLabelFile(one.labels);
            } catch (const BadInput &fault) {
                frame.labelFault = fault.what();
                found.lacks.push_back({"view_labels", fault.what()});
            }
        }
        frame.labelCode = areBlackAndWhite_ ? LabelCode::BlackAndWhite : code.value_or(LabelCode::Classes);
        found.images.resize(views_.size(), own.back().image);
        return found;
    }

private:
    Cameras views_;
    std::vector<LabelledImage> images_;
    std::vector<size_t> firsts_; ///< Of each frame's images, and then the end.
    bool areBlackAndWhite_;
};

} // namespace

Source openSegmentationSet(const fs::path &folder, std::vector<LabelledImage> images, const Card &card) {
    if (std::vector<LabelledImage> rig = inRigOrder(images, card); !rig.empty())
        return std::make_unique<SegmentationSet>(folder, std::move(rig), card.cameras, /*isRig=*/true);
    return std::make_unique<SegmentationSet>(folder, std::move(images), viewsOfUnnamedImages(card), /*isRig=*/false);
}

} // namespace blindspot
