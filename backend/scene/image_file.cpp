#include "scene/image_file.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/image_decoder.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>

namespace blindspot {
namespace {

/// Intrinsics describe the stored pixels, unless their size shows that they were measured on the turned ones.
bool isCalibratedUpright(const cv::Size &stored, const CalibratedSize &calibrated, int orientation) {
    return orientation >= 5 && int64_t{stored.width - stored.height} * (int64_t{calibrated[0]} - calibrated[1]) < 0;
}

cv::Mat uprightSamples(const std::filesystem::path &path) {
    ImageDecoder decoder(path);
    return decoder.upright(decoder.samples());
}

Array<uint8_t> toArray(const cv::Mat &image, Shape shape) {
    const auto owner = std::make_shared<cv::Mat>(image.isContinuous() ? image : image.clone());
    return {std::move(shape), std::shared_ptr<const uint8_t>(owner, owner->data)};
}

} // namespace

bool hasImageExtension(const std::filesystem::path &path) {
    constexpr auto Extensions =
        std::to_array<std::string_view>({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"});
    return std::ranges::find(Extensions, lowerCase(path.extension().string())) != Extensions.end();
}

Array<uint8_t> readImage(const std::filesystem::path &path, const std::optional<CalibratedSize> &calibrated) {
    ImageDecoder decoder(path);
    cv::Mat image = decoder.colours();
    if (!calibrated || isCalibratedUpright(image.size(), *calibrated, decoder.encoding().orientation))
        image = decoder.upright(image);
    cv::cvtColor(image, image, cv::COLOR_BGR2RGB);
    return toArray(image, {image.rows, image.cols, 3});
}

Array<uint8_t> readMaskImage(const std::filesystem::path &path, int height, int width) {
    std::vector<cv::Mat> channels;
    cv::split(uprightSamples(path), channels);
    const cv::Size size = channels.front().size();
    if (std::abs(size.aspectRatio() * height / width - 1) > 0.02)
        throw BadInput("The mask " + inQuotes(path.string()) + " is " + std::to_string(size.width) + "x" +
                       std::to_string(size.height) + ", which has other proportions than the " + std::to_string(width) +
                       "x" + std::to_string(height) + " views.");
    // Against the image's own range, so that masks of 0 and 1, of 16 bits, or with JPEG's noise all work.
    const auto upperHalf = [](const cv::Mat &plane) -> cv::Mat {
        double most = 0;
        cv::minMaxLoc(plane, nullptr, &most);
        return plane > most / 2;
    };
    cv::Mat brightness = channels.front();
    for (size_t colour = 1; colour < 3 && channels.size() >= 3; ++colour)
        cv::max(brightness, channels[colour], brightness);
    cv::Mat mask = upperHalf(brightness);
    if (channels.size() == 4) {
        const cv::Mat isOpaque = upperHalf(channels.back());
        const bool isCutOut = cv::countNonZero(isOpaque) < size.area();
        mask = isCutOut && cv::countNonZero(mask & isOpaque) == 0 ? isOpaque : mask & isOpaque;
    }
    cv::resize(mask / 255, mask, {width, height}, 0, 0, cv::INTER_NEAREST_EXACT);
    return toArray(mask, {height, width});
}

Array<uint8_t> readMaskImage(const std::filesystem::path &path, const Frame &frame, const std::string &camera) {
    const auto [height, width] = frame.sizeOf(camera);
    return cutOrPadded(readMaskImage(path, static_cast<int>(height), static_cast<int>(width)),
                       {frame.height(), frame.width()});
}

std::vector<uint8_t> encodePng(const Array<uint8_t> &image) {
    cv::Mat pixels(static_cast<int>(image.shape().at(0)), static_cast<int>(image.shape().at(1)), CV_8UC3);
    std::ranges::copy(image.elements(), pixels.data);
    cv::cvtColor(pixels, pixels, cv::COLOR_RGB2BGR);
    std::vector<uint8_t> bytes;
    cv::imencode(".png", pixels, bytes);
    return bytes;
}

} // namespace blindspot
