#pragma once

#include <cstdint>
#include <filesystem>

namespace blindspot {

/// What an image's pixels are like, from the most like a photograph to the most like a label map.
enum class Look : uint8_t {
    Colour,
    Grey,
    DeepGrey, ///< One channel of more than 8 bits, as depth has.
    Regions   ///< A few values, or areas of one value each.
};

struct ImageLook {
    Look look = Look::Colour;
    double elongation = 0; ///< The longer side over the shorter, which no turn changes.
};

/// Decodes the file. One that cannot be decoded passes for a photograph, and is refused when its frame is read.
ImageLook lookOf(const std::filesystem::path &image);

/// By its name. JPEG blurs the values of a label map, so data sets hardly use it for those.
bool isJpegFile(const std::filesystem::path &image);

} // namespace blindspot
