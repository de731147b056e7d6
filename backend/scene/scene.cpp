#include "scene/scene.h"

#include "core/errors.h"
#include "core/frame_check.h"
#include "core/text.h"
#include "scene/image_file.h"
#include "scene/limits.h"
#include "scene/sources.h"

namespace blindspot {
namespace {

namespace fs = std::filesystem;

void readViews(Frame &frame, const Paths &files, const std::vector<CalibratedSize> &calibratedSizes) {
    std::vector<Array<uint8_t>> images;
    std::vector<Extent> sizes;
    Extent all;
    for (const fs::path &file : files) {
        images.push_back(calibratedSizes.empty() ? readImage(file)
                                                 : readImage(file, calibratedSizes.at(images.size())));
        sizes.push_back({images.back().shape()[0], images.back().shape()[1]});
        all = {std::max(all.height, sizes.back().height), std::max(all.width, sizes.back().width)};
    }
    if (all.area() > limits::ImagePixels)
        throw BadInput("The views of " + inQuotes(files.front().string()) +
                       " differ so much in shape that each would take " + all.text() + " pixels; resize them.");
    std::vector<uint8_t> pixels;
    pixels.reserve(static_cast<size_t>(3 * all.area()) * files.size());
    for (Array<uint8_t> &image : images) {
        const Array<uint8_t> whole = cutOrPadded(std::exchange(image, {}), all);
        pixels.insert(pixels.end(), whole.elements().begin(), whole.elements().end());
    }
    frame.pixels = {{std::ssize(files), all.height, all.width, 3}, std::move(pixels)};
    if (std::ranges::count(sizes, all) < std::ssize(sizes))
        frame.viewSizes = std::move(sizes);
}

/// Copies of a data set often have smaller images and the original's tables.
Array<double> scaledIntrinsics(const Frame &frame, const std::vector<std::array<int, 2>> &calibratedSizes) {
    const Array<double> &given = frame.calibration.intrinsics;
    std::vector<double> scaled(given.elements().begin(), given.elements().end());
    for (size_t view = 0; view < calibratedSizes.size(); ++view) {
        const std::array actual{frame.sizeOf(view).width, frame.sizeOf(view).height};
        for (size_t cell = 0; cell < 6; ++cell) {
            if (const int calibrated = calibratedSizes[view].at(cell / 3); calibrated > 0)
                scaled.at(view * 9 + cell) *= static_cast<double>(actual.at(cell / 3)) / calibrated;
        }
    }
    return {given.shape(), std::move(scaled)};
}

/// A folder for each camera has the frames of a drive in order, but not how the car moved.
bool givesHistory(SceneKind kind, const Card &card) {
    const auto isOfMotion = [](const ArgumentCard &argument) {
        return !argument.isState() && argument.from != "has_history" &&
               std::ranges::count(HistorySources, argument.source()) > 0;
    };
    return kind == SceneKind::NuScenes ||
           (kind == SceneKind::CameraTree && std::ranges::none_of(card.arguments, isOfMotion));
}

/// What decides a scene's frames. A run's card has taken the lone view's name, which no model asked for.
Card partForScenes(const Card &card) {
    Card part;
    if (card.namesCameras || card.cameras != std::vector{std::string(LoneView)}) {
        part.namesCameras = card.namesCameras || card.cameras != part.cameras;
        part.cameras = card.cameras;
    }
    part.input.frames = card.input.frames;
    part.arguments = card.arguments;
    part.output = card.output;
    part.otherHeads = card.otherHeads;
    return part;
}

} // namespace

Frame withPixels(const FrameOutline &outline) {
    if (!outline.whyNoImages.empty())
        throw BadInput(outline.whyNoImages);
    Frame frame = outline.frame;
    if (frame.pixels.empty())
        readViews(frame, outline.images, outline.calibratedSizes);
    if (!frame.calibration.empty())
        frame.calibration.intrinsics = scaledIntrinsics(frame, outline.calibratedSizes);
    if (const std::string misfit = misfitIn(frame); !misfit.empty())
        throw BadInput("The frame " + inQuotes(frame.name) + " cannot be used: " + misfit + "; check its tables.");
    return frame;
}

Scene::Scene(fs::path path, const Card &card, const IndexProgress &progress)
    : path_(std::move(path)), card_(partForScenes(card)), source_(recognise(path_, card_, progress)) {}

Scene::Scene(fs::path path, const Card &card, std::string host, std::shared_ptr<FrameSource> source)
    : path_(std::move(path)), card_(partForScenes(card)), host_(std::move(host)), source_(std::move(source)) {}

bool Scene::isFor(const fs::path &path, const Card &card, const std::string &host) const {
    return host == host_ && fs::absolute(path) == fs::absolute(path_) && partForScenes(card) == card_;
}

const Catalogue &Scene::catalogue() const { return source_->catalogue; }

FrameOutline Scene::outline(int index, const IndexProgress &progress) const {
    if (index < 0 || index >= frameCount())
        throw BadInput("--frame " + std::to_string(index) + " is not in the scene " + inQuotes(path_.string()) +
                       ", whose last frame is " + std::to_string(frameCount() - 1) + ".");
    FrameOutline outline = source_->outline(static_cast<size_t>(index), progress);
    if (card_.hasHistory() && givesHistory(catalogue().kind, card_))
        outline.frame.earlierFrames = index - catalogue().sequenceOf(index).firstFrame;
    const std::string &sequence = catalogue().sequenceOf(index).name;
    outline.frame.name = (sequence.empty() ? "" : sequence + "/") + catalogue().frameNames[static_cast<size_t>(index)];
    return outline;
}

} // namespace blindspot
