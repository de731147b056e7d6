#include "scene/image_look.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/image_decoder.h"

#include <opencv2/core.hpp>

#include <algorithm>
#include <unordered_set>
#include <utility>

namespace blindspot {
namespace {

constexpr size_t FewValues = 32;
constexpr size_t MostClasses = 256;
/// In a label map at least this share of pixels equal their left neighbour. A photograph's noise keeps it far lower.
constexpr double FlatShare = 0.9;

Look lookOfSamples(const cv::Mat &samples, bool isJpeg) {
    const bool hasOneChannel = samples.channels() < 3;
    if (samples.depth() != CV_8U)
        return hasOneChannel ? Look::DeepGrey : Look::Colour;
    std::unordered_set<int> values;
    size_t changes = 0;
    bool isGrey = true;
    int previous = -1;
    for (size_t at = 0; at < samples.total() && (isGrey || values.size() <= MostClasses); ++at) {
        const uint8_t *pixel = samples.data + at * samples.elemSize();
        const int value = hasOneChannel ? pixel[0] : (pixel[0] * 256 + pixel[1]) * 256 + pixel[2];
        if (value == std::exchange(previous, value))
            continue;
        ++changes;
        values.insert(value);
        isGrey = isGrey && (hasOneChannel || (pixel[0] == pixel[1] && pixel[1] == pixel[2]));
    }
    if (values.size() == 1 && !hasOneChannel && previous != 0) // An empty label map is black.
        return Look::Colour;
    const bool hasFewValues = values.size() <= std::min(FewValues, samples.total() / 4);
    const bool isFlat = values.size() <= MostClasses &&
                        static_cast<double>(changes) <= (1 - FlatShare) * static_cast<double>(samples.total());
    if (!isJpeg && (hasFewValues || isFlat))
        return Look::Regions;
    return isGrey ? Look::Grey : Look::Colour;
}

} // namespace

ImageLook lookOf(const std::filesystem::path &image) {
    try {
        const cv::Mat samples = ImageDecoder(image).samples();
        return {lookOfSamples(samples, isJpegFile(image)),
                1.0 * std::max(samples.rows, samples.cols) / std::min(samples.rows, samples.cols)};
    } catch (const BadInput &) {
        return {};
    }
}

bool isJpegFile(const std::filesystem::path &image) {
    const std::string extension = lowerCase(image.extension().native());
    return extension == ".jpg" || extension == ".jpeg";
}

} // namespace blindspot
