#pragma once

#include "protocol/job.h"

#include <filesystem>

// A NumPy file cannot say which camera each of its views is of, so a camera list beside it does:
//
//     delta.npy                 float32 [2, 3, height, width]
//     delta.npy.cameras.json    {"cameras": ["CAM_FRONT", "CAM_BACK"]}
namespace blindspot {

std::filesystem::path cameraListOf(const std::filesystem::path &arrayFile);
std::string cameraListText(const std::vector<std::string> &cameras);

/// The array from that file, with the view of each of `cameras` in turn. It stays as it is if it has one view, or no
/// camera list. Throws BadInput if the list is unsound, or lacks a camera.
NamedArray inCameraOrder(const NamedArray &array, const std::filesystem::path &file,
                         const std::vector<std::string> &cameras);

/// Says which order was assumed, if the job's overlay or vector has several views and no camera list.
std::optional<Note> assumedCameraOrder(const Job &job);

} // namespace blindspot
