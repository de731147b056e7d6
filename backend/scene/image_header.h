#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// What can be told of an image file without decoding it, which OpenCV has no calls for.
namespace blindspot {

struct ImageSize {
    int64_t width = 0;
    int64_t height = 0;
};

/// How a file's numbers become a picture. The defaults describe a file that says nothing.
struct ImageEncoding {
    int orientation = 1;         ///< As in EXIF, from 1 to 8.
    int bits = 8;                ///< That a sample takes in the file.
    int white = 0;               ///< The largest value that the source could give, or 0 if the file does not say.
    bool shouldBeSpread = false; ///< The format wants such values scaled to all the bits, though some writers do not.
    bool isFloat = false;
    bool isSigned = false;
    bool isPremultiplied = false;
    bool isGreyOrRgb = true; ///< With black at 0, and a pixel's samples side by side. A TIFF has other layouts too.
};

/// None unless the bytes begin as a JPEG, PNG, BMP, TIFF or WebP file does.
std::optional<ImageSize> declaredSize(std::string_view bytes);

ImageEncoding declaredEncoding(std::string_view bytes);

/// OpenCV turns a TIFF and multiplies its colours by alpha whatever it is asked, and does neither to other formats.
/// This rewrites the two tags so that it leaves the samples as they are stored. Other formats stay unchanged.
void disableTiffConversions(std::string &bytes);

/// Whether it is empty, or is a JPEG or PNG file that stops before its end.
bool isTorn(std::string_view bytes);

} // namespace blindspot
