#include "scene/folders.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/image_file.h"
#include "scene/scene.h"

#include <algorithm>
#include <cstring>

namespace blindspot {

namespace fs = std::filesystem;

Listing::Listing(fs::path path) : folder(std::move(path)) {
    std::error_code error;
    for (const fs::directory_entry &entry : fs::directory_iterator(folder, error)) {
        if (!entry.path().filename().native().starts_with('.'))
            (entry.is_directory(error) ? folders : (hasImageExtension(entry) ? images : otherFiles)).push_back(entry);
    }
    for (Paths *paths : {&folders, &images, &otherFiles})
        std::ranges::sort(*paths, comesBefore, &fs::path::native);
}

Paths Listing::imagesOf(const std::string &camera) const {
    Paths exact;
    Paths containing;
    for (const fs::path &image : images) {
        if (const NameMatch match = matchCamera(image.stem().native(), camera); match != NameMatch::None)
            (match == NameMatch::Exact ? exact : containing).push_back(image);
    }
    return exact.empty() ? containing : exact;
}

bool Listing::hasImageOfAny(const Cameras &cameras) const {
    return std::ranges::any_of(cameras, [this](const std::string &camera) { return !imagesOf(camera).empty(); });
}

Paths Listing::photographs() const {
    Paths kept = images;
    if (images.size() > 1 && isExport(folder))
        std::erase_if(kept, [](const fs::path &image) { return image.stem() == LoneView || image.stem() == "labels"; });
    return kept;
}

fs::path Listing::folderOf(const std::string &sensor) const {
    const auto named = std::ranges::find_if(folders, [&](const fs::path &path) {
        return matchCamera(path.filename().native(), sensor) == NameMatch::Exact;
    });
    return named != folders.end() ? *named : fs::path();
}

bool isMapOfFrame(const fs::path &image) { return lowerCase(image.filename().native()) == "labels.png"; }

bool isThere(const fs::path &path) {
    std::error_code error;
    return fs::exists(path, error);
}

bool isExport(const fs::path &folder) { return isThere(folder / PerturbationFile); }

bool comesBefore(const std::string &name, const std::string &other) {
    return strverscmp(name.c_str(), other.c_str()) < 0;
}

std::string lastPartOf(const fs::path &path) {
    return (fs::absolute(path) / "").lexically_normal().parent_path().filename().string();
}

std::string describeImages(const Paths &images, const fs::path &scene, size_t mostNamed) {
    std::vector<std::string> names;
    for (size_t place = 0; place < std::min(images.size(), mostNamed); ++place)
        names.push_back(inQuotes(images[place].lexically_proximate(scene).string()));
    return counted(images.size(), "image") + " (" + joined(names) + (images.size() > mostNamed ? ", ...)" : ")");
}

const fs::path &onlyImage(const Paths &images, const std::string &camera, const std::string &subject,
                          const std::string &mend) {
    if (images.size() > 1)
        throw BadInput(subject + " has more than one image for " + camera + " (" +
                       inQuotes(images[0].filename().string()) + " and " + inQuotes(images[1].filename().string()) +
                       "); " + mend + ".");
    return images.at(0);
}

} // namespace blindspot
