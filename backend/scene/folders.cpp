#include "scene/folders.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/camera_names.h"
#include "scene/image_file.h"
#include "scene/scene.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>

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
    std::unordered_set<std::string> stems;
    for (const fs::path &image : images)
        stems.insert(lowerCase(image.stem().native()));
    const bool isExportedOver = images.size() > 1 && isExport(folder);
    Paths kept;
    std::ranges::copy_if(images, std::back_inserter(kept), [&](const fs::path &image) {
        const std::string stem = lowerCase(image.stem().native());
        const bool isMask =
            stem.size() > 5 && stem.ends_with("mask") && stems.contains(stem.substr(0, stem.size() - 5));
        return !isMask && stem != "labels" && (!isExportedOver || stem != LoneView);
    });
    return kept;
}

fs::path Listing::folderOf(const std::string &sensor) const {
    const auto named = std::ranges::find_if(folders, [&](const fs::path &path) {
        return matchCamera(path.filename().native(), sensor) == NameMatch::Exact;
    });
    return named != folders.end() ? *named : fs::path();
}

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

const fs::path &onlyImage(const Paths &images, const std::string &camera, const std::string &subject,
                          const std::string &mend) {
    if (images.size() > 1)
        throw BadInput(subject + " has more than one image for " + camera + " (" +
                       inQuotes(images[0].filename().string()) + " and " + inQuotes(images[1].filename().string()) +
                       "); " + mend + ".");
    return images.at(0);
}

} // namespace blindspot
