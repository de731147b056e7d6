#include "core/text.h"
#include "scene/label_file.h"
#include "scene/sources.h"

namespace blindspot {
namespace {

namespace fs = std::filesystem;

/// Whether the files are masks in black and white, where 255 is the class and not "leave this out".
bool areBlackAndWhite(const std::vector<LabelledImage> &images) {
    constexpr size_t MostRead = 32;
    bool hasWhite = false;
    for (size_t place = 0; place < images.size(); place += images.size() / MostRead + 1) {
        if (images[place].labels.empty())
            continue;
        if (images[place].code != LabelCode::Classes)
            return false;
        try {
            const Array<int32_t> labels = readLabelFile(images[place].labels);
            if (std::ranges::any_of(labels.elements(),
                                    [](int32_t label) { return label != 0 && label != IgnoredLabel; }))
                return false;
            hasWhite = hasWhite || std::ranges::count(labels.elements(), IgnoredLabel) > 0;
        } catch (const BadInput &) { // NOLINT(bugprone-empty-catch): its frame says so.
        }
    }
    return hasWhite;
}

class SegmentationSet : public FrameSource {
public:
    SegmentationSet(const fs::path &folder, std::vector<LabelledImage> images, Cameras views)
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
                sequence != catalogue.sequences.back().name) {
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
            catalogue.notes.emplace_back("The labels are black and white, so 255 is read as class 1.");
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
                frame.viewLabels[view] = read(one.labels);
            } catch (const BadInput &fault) {
                frame.labelFault = fault.what();
                found.lacks.push_back({"view_labels", fault.what()});
            }
        }
        frame.labelCode = code.value_or(LabelCode::Classes);
        found.images.resize(views_.size(), own.back().image);
        return found;
    }

private:
    Array<int32_t> read(const fs::path &file) const {
        Array<int32_t> labels = readLabelFile(file);
        if (!areBlackAndWhite_)
            return labels;
        std::vector<int32_t> classes;
        for (const int32_t label : labels.elements()) {
            if (label != 0 && label != IgnoredLabel)
                throw BadInput("The labels " + inQuotes(file.string()) + " have the value " + std::to_string(label) +
                               ", and the others only 0 and 255; save them all alike.");
            classes.push_back(label == 0 ? 0 : 1);
        }
        return {labels.shape(), std::move(classes)};
    }

    Cameras views_;
    std::vector<LabelledImage> images_;
    std::vector<size_t> firsts_; ///< Of each frame's images, and then the end.
    bool areBlackAndWhite_;
};

} // namespace

Source openSegmentationSet(const fs::path &folder, std::vector<LabelledImage> images, const Cameras &views) {
    return std::make_unique<SegmentationSet>(folder, std::move(images), views);
}

} // namespace blindspot
