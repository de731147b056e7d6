#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

// What can be told of an image file without decoding it, which OpenCV has no calls for.
namespace blindspot {

struct ImageSize {
    int64_t width = 0;
    int64_t height = 0;
};

/// None unless the bytes begin as a JPEG, PNG, BMP, TIFF or WebP file does.
std::optional<ImageSize> declaredSize(std::string_view bytes);

/// Whether it is empty, or is a JPEG or PNG file that stops before its end.
bool isTorn(std::string_view bytes);

} // namespace blindspot
