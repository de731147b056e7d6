#pragma once

#include "core/frame.h"

#include <filesystem>

namespace blindspot {

/// Lies beside exported images, and tells them from clean ones.
constexpr std::string_view PerturbationFile = "delta.npy";

bool isExport(const std::filesystem::path &folder);
bool holdsCameraImages(const std::filesystem::path &folder, const std::vector<std::string> &cameras);

/// A folder of images named by camera, or a folder of such folders, one for each frame.
class Scene {
public:
    /// Throws BadInput if the folder is missing, or holds no image of any of the cameras.
    Scene(std::filesystem::path folder, std::vector<std::string> cameras);

    int frameCount() const { return static_cast<int>(frameFolders_.size()); }

    /// Throws BadInput, naming the camera or the file, unless every camera has one sound image of the same size.
    Frame loadFrame(int index) const;

private:
    std::filesystem::path folder_;
    std::vector<std::string> cameras_;
    std::vector<std::filesystem::path> frameFolders_;
};

} // namespace blindspot
