#pragma once

#include <filesystem>
#include <string>
#include <vector>

// What folders hold, as far as names tell.
namespace blindspot {

using Paths = std::vector<std::filesystem::path>;
using Cameras = std::vector<std::string>;

/// Lies beside exported images, and tells them from clean ones.
constexpr std::string_view PerturbationFile = "delta.npy";

/// Without hidden entries, and with frame-2 before frame-10. Empty for a folder that cannot be read.
struct Listing {
    explicit Listing(std::filesystem::path path);

    std::filesystem::path folder;
    Paths folders;
    Paths images;
    Paths otherFiles;

    /// Those that name the camera. A file named for it alone wins over longer names, such as CAM_FRONT_mask.png.
    Paths imagesOf(const std::string &camera) const;
    bool hasImageOfAny(const Cameras &cameras) const;
    /// The images, without what an export adds to those that were there.
    Paths photographs() const;
    /// The folder named for the camera or other sensor, or an empty path.
    std::filesystem::path folderOf(const std::string &sensor) const;
};

/// Whether it is labels.png, in any case.
bool isMapOfFrame(const std::filesystem::path &image);
bool isThere(const std::filesystem::path &path);
bool isExport(const std::filesystem::path &folder);
bool comesBefore(const std::string &name, const std::string &other);
/// The last part of a path, also if it is "." or ends in a slash.
std::string lastPartOf(const std::filesystem::path &path);

/// Their count and the first few names, as in "2 images ('a.png', 'masks/b.png')".
std::string describeImages(const Paths &images, const std::filesystem::path &scene, size_t mostNamed = 3);

/// The only one of the images of a camera. Throws BadInput that begins with `subject` if there are more.
const std::filesystem::path &onlyImage(const Paths &images, const std::string &camera, const std::string &subject,
                                       const std::string &mend);

} // namespace blindspot
