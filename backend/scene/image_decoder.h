#pragma once

#include "scene/image_header.h"

#include <opencv2/core/mat.hpp>

#include <filesystem>

namespace blindspot {

/// An image file in memory, whose header is within the limits. Every format decodes to the samples as they are stored.
/// All members throw BadInput that names the file.
class ImageDecoder {
public:
    explicit ImageDecoder(const std::filesystem::path &path);

    const ImageEncoding &encoding() const { return encoding_; }
    const std::string &bytes() const { return bytes_; }
    /// With the file's own channels and depth.
    cv::Mat samples();
    /// 8-bit BGR.
    cv::Mat colours();
    /// Turns and mirrors what was decoded, as the file's orientation says.
    cv::Mat upright(cv::Mat image) const;

private:
    cv::Mat decode(int flags);
    /// The value that stands for white among 16-bit samples.
    int whiteOf(const cv::Mat &samples) const;
    [[noreturn]] void refuseUnknownDepth(int largest) const;

    std::string subject_;
    std::string bytes_;
    ImageEncoding encoding_;
};

} // namespace blindspot
