#include "scene/scene.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/image_file.h"

#include <algorithm>
#include <cstring>

namespace blindspot {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

/// Without hidden entries, and with frame-2 before frame-10.
Paths entriesOf(const fs::path &folder) {
    Paths entries;
    std::error_code error;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, error)) {
        if (!entry.path().filename().string().starts_with('.'))
            entries.push_back(entry.path());
    }
    std::ranges::sort(entries,
                      [](const fs::path &a, const fs::path &b) { return strverscmp(a.c_str(), b.c_str()) < 0; });
    return entries;
}

/// A file named for the camera alone wins over longer names, such as CAM_FRONT_mask.png.
Paths imagesOf(const Paths &entries, const std::string &camera) {
    for (const NameMatch wanted : {NameMatch::Exact, NameMatch::Contains}) {
        Paths images;
        std::ranges::copy_if(entries, std::back_inserter(images), [&](const fs::path &path) {
            return hasImageExtension(path) && matchCamera(path.stem().string(), camera) == wanted;
        });
        if (!images.empty())
            return images;
    }
    return {};
}

Paths oneImageEach(const fs::path &folder, const std::vector<std::string> &cameras) {
    const Paths entries = entriesOf(folder);
    Paths files;
    std::vector<std::string> missing;
    for (const std::string &camera : cameras) {
        const Paths images = imagesOf(entries, camera);
        if (images.size() > 1)
            throw BadInput("The scene folder " + inQuotes(folder.string()) + " has more than one image for " + camera +
                           " (" + inQuotes(images[0].filename().string()) + " and " +
                           inQuotes(images[1].filename().string()) +
                           "); keep one, or give each frame a folder of its own.");
        if (images.empty())
            missing.push_back(camera);
        else
            files.push_back(images.front());
    }
    if (!missing.empty())
        throw BadInput("The scene folder " + inQuotes(folder.string()) + " has no image for " + joined(missing) +
                       "; add one named like " + missing.front() + ".jpg.");
    return files;
}

std::string describeSize(const Shape &image) { return std::to_string(image[1]) + "x" + std::to_string(image[0]); }

} // namespace

bool isExport(const fs::path &folder) {
    std::error_code error;
    return fs::exists(folder / PerturbationFile, error);
}

bool holdsCameraImages(const fs::path &folder, const std::vector<std::string> &cameras) {
    const Paths entries = entriesOf(folder);
    return std::ranges::any_of(cameras, [&](const std::string &camera) { return !imagesOf(entries, camera).empty(); });
}

Scene::Scene(fs::path folder, std::vector<std::string> cameras)
    : folder_(std::move(folder)), cameras_(std::move(cameras)) {
    std::error_code error;
    if (!fs::exists(folder_, error))
        throw BadInput("The scene folder " + inQuotes(folder_.string()) + " does not exist.");
    if (!fs::is_directory(folder_, error))
        throw BadInput("The scene " + inQuotes(folder_.string()) +
                       " is a file; give the folder that holds the images.");
    if (holdsCameraImages(folder_, cameras_))
        frameFolders_ = {folder_};
    else
        std::ranges::copy_if(entriesOf(folder_), std::back_inserter(frameFolders_),
                             [this](const fs::path &entry) { return holdsCameraImages(entry, cameras_); });
    // An export beside the frames must not change their numbers.
    if (!std::ranges::all_of(frameFolders_, isExport))
        std::erase_if(frameFolders_, isExport);
    if (frameFolders_.empty())
        throw BadInput("The scene folder " + inQuotes(folder_.string()) + " has no images named by camera, such as " +
                       cameras_.front() + ".jpg.");
}

Frame Scene::loadFrame(int index) const {
    if (index < 0 || index >= frameCount())
        throw BadInput("--frame " + std::to_string(index) + " is not in the scene " + inQuotes(folder_.string()) +
                       ", whose last frame is " + std::to_string(frameCount() - 1) + ".");
    const fs::path &folder = frameFolders_[static_cast<size_t>(index)];
    const Paths files = oneImageEach(folder, cameras_);
    Shape size;
    std::vector<uint8_t> pixels;
    for (const fs::path &file : files) {
        const Array<uint8_t> image = readImage(file);
        if (size.empty()) {
            size = image.shape();
            pixels.reserve(image.elements().size() * files.size());
        }
        if (image.shape() != size)
            throw BadInput("The image " + inQuotes(file.string()) + " is " + describeSize(image.shape()) + ", but " +
                           inQuotes(files.front().filename().string()) + " is " + describeSize(size) +
                           "; all views must have one size.");
        pixels.insert(pixels.end(), image.elements().begin(), image.elements().end());
    }
    Frame frame{cameras_, {{std::ssize(files), size[0], size[1], 3}, std::move(pixels)}, {}};
    if (std::error_code error; fs::exists(folder / "labels.png", error))
        frame.labels = readLabelImage(folder / "labels.png");
    return frame;
}

} // namespace blindspot
