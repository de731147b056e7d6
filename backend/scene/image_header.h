#pragma once

#include <cstdint>
#include <string>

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

struct ImageHeader {
    ImageSize size;
    ImageEncoding encoding;
};

/// Throws BadInput with the end of a sentence about the file, if it is damaged or past the limits.
/// OpenCV turns a TIFF and multiplies its colours by alpha whatever it is asked, and does neither to other formats. So
/// this rewrites a TIFF's two tags in `bytes`, after which OpenCV leaves its samples as they are stored.
ImageHeader readImageHeader(std::string &bytes);

} // namespace blindspot
