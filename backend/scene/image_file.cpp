#include "scene/image_file.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/image_header.h"
#include "scene/limits.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>

namespace blindspot {
namespace {

void requireModestSize(const std::filesystem::path &path, const ImageSize &size) {
    if (std::max(size.width, size.height) > limits::ImageSide || size.width * size.height > limits::ImagePixels)
        throw BadInput("The image " + inQuotes(path.string()) + " is " + std::to_string(size.width) + "x" +
                       std::to_string(size.height) + ", and the limits are " + std::to_string(limits::ImageSide) +
                       " pixels a side and " + std::to_string(limits::ImagePixels / 1'000'000) +
                       " million in all; scale it down.");
}

cv::Mat decode(const std::filesystem::path &path, int flags) {
    std::string bytes = readWithin(path, "image", limits::ImageBytes);
    const std::string subject = "The image " + inQuotes(path.string());
    if (isTorn(bytes))
        throw BadInput(subject + " is cut short; copy it again.");
    const std::optional<ImageSize> size = declaredSize(bytes);
    if (!size)
        throw BadInput(subject + " is not JPEG, PNG, BMP, TIFF or WebP, whatever its name says; convert it to one.");
    requireModestSize(path, *size);
    cv::Mat image;
    try {
        image = cv::imdecode(cv::Mat(1, static_cast<int>(bytes.size()), CV_8U, bytes.data()), flags);
    } catch (const cv::Exception &error) {
        throw BadInput(subject + " cannot be decoded (" + firstLine(error.err) + "); save it again as an 8-bit PNG.");
    }
    if (image.empty())
        throw BadInput(subject + " is damaged or cut short; copy it again.");
    return image;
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

Array<uint8_t> readImage(const std::filesystem::path &path) {
    cv::Mat image = decode(path, cv::IMREAD_COLOR | cv::IMREAD_IGNORE_ORIENTATION);
    cv::cvtColor(image, image, cv::COLOR_BGR2RGB);
    return toArray(image, {image.rows, image.cols, 3});
}

Array<uint8_t> readLabelImage(const std::filesystem::path &path) {
    const cv::Mat image = decode(path, cv::IMREAD_UNCHANGED);
    if (image.type() != CV_8UC1)
        throw BadInput("The labels " + inQuotes(path.string()) +
                       " must be an 8-bit grey image whose values are classes.");
    return toArray(image, {image.rows, image.cols});
}

Array<uint8_t> readMaskImage(const std::filesystem::path &path, int height, int width) {
    std::vector<cv::Mat> channels;
    cv::split(decode(path, cv::IMREAD_UNCHANGED), channels);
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

std::vector<uint8_t> encodePng(const Array<uint8_t> &image) {
    cv::Mat pixels(static_cast<int>(image.shape().at(0)), static_cast<int>(image.shape().at(1)), CV_8UC3);
    std::ranges::copy(image.elements(), pixels.data);
    cv::cvtColor(pixels, pixels, cv::COLOR_RGB2BGR);
    std::vector<uint8_t> bytes;
    cv::imencode(".png", pixels, bytes);
    return bytes;
}

} // namespace blindspot
