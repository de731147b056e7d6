#include "scene/label_file.h"

#include "core/errors.h"
#include "core/frame.h"
#include "core/text.h"
#include "scene/image_decoder.h"

#include <opencv2/core.hpp>
#include <png.h>
#include <utility>

namespace blindspot {
namespace {

/// Empty unless it is a sound PNG with a palette that has colours. OpenCV would give those, and not their indices.
/// A palette of greys is how optimisers shrink a grey image, so there the grey is the label.
cv::Mat paletteIndices(const std::string &bytes) {
    png_image image{.version = PNG_IMAGE_VERSION};
    const std::unique_ptr<png_image, decltype(&png_image_free)> reading(&image, png_image_free);
    if (png_image_begin_read_from_memory(&image, bytes.data(), bytes.size()) == 0 ||
        (image.format & PNG_FORMAT_FLAG_COLORMAP) == 0)
        return {};
    image.format = PNG_FORMAT_RGBA_COLORMAP;
    const cv::Mat indices(static_cast<int>(image.height), static_cast<int>(image.width), CV_8UC1);
    std::array<cv::Vec4b, 256> palette;
    if (png_image_finish_read(&image, nullptr, indices.data, 0, palette.data()) == 0)
        return {};
    const auto isGrey = [](const cv::Vec4b &colour) { return colour[0] == colour[1] && colour[1] == colour[2]; };
    return std::ranges::all_of(std::span(palette).first(image.colormap_entries), isGrey) ? cv::Mat() : indices;
}

} // namespace

Array<int32_t> readLabelFile(const std::filesystem::path &path) {
    const std::string subject = "The labels " + inQuotes(path.string());
    ImageDecoder decoder(path);
    if (decoder.bytes().starts_with("\xFF\xD8"))
        throw BadInput(subject + " are a JPEG, which changes the values at every edge; save the originals as PNG.");
    cv::Mat labels = paletteIndices(decoder.bytes());
    if (labels.empty()) {
        std::vector<cv::Mat> channels;
        cv::split(decoder.samples(), channels);
        labels = channels.front();
        if (channels.size() > 2 && cv::countNonZero((labels != channels[1]) | (labels != channels[2])) > 0)
            throw BadInput(subject + " are in colours; save a grey image or a palette PNG, whose values are classes.");
        if (decoder.encoding().isFloat)
            throw BadInput(
                subject + " are floating-point numbers; save a grey image or a palette PNG, whose values are classes.");
        // The decoder spreads fewer bits over all eight.
        if (const int bits = decoder.encoding().bits; channels.size() == 1 && bits < 8)
            labels.convertTo(labels, CV_8U, (std::ldexp(1, bits) - 1) / 255);
    }
    const auto owner = std::make_shared<cv::Mat>();
    decoder.upright(labels).convertTo(*owner, CV_32S);
    return {{owner->rows, owner->cols}, std::shared_ptr<const int32_t>(owner, owner->ptr<int32_t>())};
}

Array<uint8_t> readLabelImage(const std::filesystem::path &path) {
    const Array<int32_t> labels = readLabelFile(path);
    std::vector<uint8_t> classes;
    for (const int32_t label : labels.elements()) {
        if (label < 0 || (std::cmp_greater(label, IgnoredLabel) && label != UINT16_MAX))
            throw BadInput("The labels " + inQuotes(path.string()) + " have the value " + std::to_string(label) +
                           ", and a map's classes end at 254.");
        classes.push_back(static_cast<uint8_t>(label));
    }
    return {labels.shape(), std::move(classes)};
}

} // namespace blindspot
