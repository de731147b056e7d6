#pragma once

#include "core/card.h"
#include "core/frame.h"
#include "scene/catalogue.h"
#include "scene/progress.h"

#include <filesystem>

namespace blindspot {

/// The name of the only view of a scene whose images name no cameras, for a card that names none either.
constexpr std::string_view LoneView = "image";

/// Why a frame is without a part that its kind of scene can have.
struct Lack {
    std::string part;     ///< Such as "calibration" or "point_labels".
    std::string reason;   ///< A sentence.
    bool isFault = false; ///< The part is there but cannot be used, which the user would not expect.
};

/// A frame with all but its pixels, and where those are.
struct FrameOutline {
    Frame frame;
    std::vector<std::filesystem::path> images;
    std::string whyNoImages; ///< A sentence, if some are known to be missing.
    std::vector<std::array<int, 2>>
        calibratedSizes; ///< The width and height that each view's intrinsics are for, or 0.
    std::vector<Lack> lacks;
};

/// Throws BadInput, naming the file, unless all images are sound.
Frame withPixels(const FrameOutline &outline);

class FrameSource;

/// Frames on disk, in any of the layouts of docs/data.md. Frames may be read by one thread at a time.
class Scene {
public:
    /// The card says which cameras and which truth are wanted. Throws BadInput if there are no frames.
    Scene(std::filesystem::path path, const Card &card, const IndexProgress &progress = {});
    /// One that lies on another machine. Its source gives outlines that have their pixels.
    Scene(std::filesystem::path path, const Card &card, std::string host, std::shared_ptr<FrameSource> source);

    /// Whether opening that would give this scene.
    bool isFor(const std::filesystem::path &path, const Card &card, const std::string &host = {}) const;
    const Catalogue &catalogue() const;
    int frameCount() const { return catalogue().frameCount(); }

    /// Throws BadInput if there is no such frame, or a camera has no image or two.
    FrameOutline outline(int index, const IndexProgress &progress = {}) const;
    Frame loadFrame(int index) const { return withPixels(outline(index)); }

private:
    std::filesystem::path path_;
    Card card_;
    std::string host_;
    std::shared_ptr<FrameSource> source_;
};

} // namespace blindspot
