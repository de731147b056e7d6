#include "scene/image_decoder.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/limits.h"

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <algorithm>
#include <bit>

namespace blindspot {
namespace {

/// Sensors give up to 14 bits. Hardly any photograph that uses all 16 stays below this everywhere.
constexpr int LargestOf14Bits = 16383;

int largestIn(const cv::Mat &image) { return static_cast<int>(cv::norm(image, cv::NORM_INF)); }

std::span<const uint16_t> valuesOf(const cv::Mat &samples) {
    return {samples.ptr<uint16_t>(), samples.total() * static_cast<size_t>(samples.channels())};
}

/// Whether values from 0 to `white` were spread over 16 bits, as PNG asks, be it by a shift or by a factor.
bool areSpread(const cv::Mat &samples, int white) {
    const int64_t step = 65536 / (white + 1);
    return std::ranges::all_of(valuesOf(samples),
                               [&](int64_t value) { return value <= value / step * 65535 / white + 1; });
}

/// Keeps the highest eight bits, as PIL and OpenCV do.
cv::Mat toEightBits(const cv::Mat &samples, int white) {
    cv::Mat narrow(samples.size(), CV_8UC(samples.channels()));
    std::ranges::transform(valuesOf(samples), narrow.data, [white](int value) {
        return static_cast<uint8_t>(white >= 255 ? value * 256 / (white + 1) : value * 255 / white);
    });
    return narrow;
}

} // namespace

ImageDecoder::ImageDecoder(const std::filesystem::path &path)
    : subject_("The image " + inQuotes(path.string())), bytes_(readWithin(path, "image", limits::ImageBytes)) {
    try {
        encoding_ = readImageHeader(bytes_).encoding;
    } catch (const BadInput &problem) {
        throw BadInput(subject_ + ' ' + problem.what() + '.');
    }
}

cv::Mat ImageDecoder::samples() { return decode(cv::IMREAD_UNCHANGED); }

cv::Mat ImageDecoder::colours() {
    if (encoding_.isFloat || encoding_.isSigned || encoding_.bits > 16)
        throw BadInput(
            subject_ + " holds " + std::to_string(encoding_.bits) + "-bit " +
            (encoding_.isFloat ? "floating-point numbers" : (encoding_.isSigned ? "signed integers" : "integers")) +
            ", which do not tell what is black and what is white; scale them to 8 bits, and save that.");
    // OpenCV gets all 16 bits right only in the plain layouts. libtiff makes 8 bits of the others.
    const int flags = cv::IMREAD_COLOR | cv::IMREAD_IGNORE_ORIENTATION;
    cv::Mat image = decode(encoding_.isGreyOrRgb ? flags | cv::IMREAD_ANYDEPTH : flags);
    if (image.depth() == CV_16U)
        image = toEightBits(image, whiteOf(image));
    else if (encoding_.bits == 16 && largestIn(image) > 0 && largestIn(image) <= LargestOf14Bits / 256 + 1)
        refuseUnknownDepth(std::min(largestIn(image) * 256 - 1, LargestOf14Bits));
    if (const cv::Mat stored = encoding_.isPremultiplied ? samples() : cv::Mat(); stored.channels() == 4) {
        cv::Mat alpha;
        cv::extractChannel(stored, alpha, 3);
        cv::cvtColor(alpha.depth() == CV_16U ? toEightBits(alpha, UINT16_MAX) : alpha, alpha, cv::COLOR_GRAY2BGR);
        cv::divide(image, alpha, image, 255);
    }
    return image;
}

cv::Mat ImageDecoder::upright(cv::Mat image) const {
    const int orientation = encoding_.orientation;
    if (orientation >= 5)
        image = image.t();
    // OpenCV's codes for left to right, both ways, and top to bottom.
    constexpr auto Flips = std::to_array({1, -1, 0});
    if (const auto flip = static_cast<size_t>(orientation - 1) % 4; flip > 0)
        cv::flip(image, image, Flips.at(flip - 1));
    return image;
}

cv::Mat ImageDecoder::decode(int flags) {
    cv::Mat image;
    try {
        image = cv::imdecode(cv::Mat(1, static_cast<int>(bytes_.size()), CV_8U, bytes_.data()), flags);
    } catch (const cv::Exception &error) {
        throw BadInput(subject_ + " cannot be decoded (" + firstLine(error.err) + "); save it again as an 8-bit PNG.");
    }
    if (image.empty())
        throw BadInput(subject_ + " is damaged or cut short; copy it again.");
    return image;
}

int ImageDecoder::whiteOf(const cv::Mat &samples) const {
    if (encoding_.bits < 16) // OpenCV has spread a TIFF's packed samples.
        return UINT16_MAX;
    const int largest = largestIn(samples);
    if (encoding_.white > 0 && encoding_.shouldBeSpread && areSpread(samples, encoding_.white))
        return UINT16_MAX;
    if (encoding_.white > 0 && largest <= encoding_.white)
        return encoding_.white;
    const auto wasEightBits = [](int value) { return value % 257 == 0; };
    if (largest <= LargestOf14Bits && !std::ranges::all_of(valuesOf(samples), wasEightBits))
        refuseUnknownDepth(largest);
    return UINT16_MAX;
}

void ImageDecoder::refuseUnknownDepth(int largest) const {
    const int bits = std::max(8, (static_cast<int>(std::bit_width(static_cast<unsigned>(largest))) + 1) / 2 * 2);
    throw BadInput(
        subject_ + " has 16 bits a sample, but its values fit in " + std::to_string(bits) +
        " bits, so it would be read as nearly black; scale them to 8 or to all 16 bits" +
        (encoding_.isGreyOrRgb ? ", or state their depth in a PNG's sBIT chunk or a TIFF's MaxSampleValue." : "."));
}

} // namespace blindspot
