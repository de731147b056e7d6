#include "scene/image_header.h"

#include <algorithm>
#include <cstdlib>

namespace blindspot {
namespace {

/// Whole numbers at places in a file. Past its end are zeros.
struct Numbers {
    std::string_view bytes;
    bool isBigEndian = false;

    int64_t at(int64_t place, int64_t length) const {
        uint64_t value = 0;
        for (int64_t digit = 0; digit < length; ++digit) {
            const auto index = static_cast<size_t>(place + (isBigEndian ? digit : length - 1 - digit));
            value = value * 256 + (index < bytes.size() ? static_cast<uint8_t>(bytes[index]) : 0U);
        }
        return static_cast<int64_t>(std::min<uint64_t>(value, uint64_t{1} << 40U));
    }
};

/// The place of the first marker that is wanted, or -1. Follows the segments, since a thumbnail has markers of its own
/// and cameras append data after the end.
int64_t findJpegMarker(std::string_view bytes, bool (*isWanted)(int64_t)) {
    const Numbers numbers{bytes, true};
    for (size_t at = bytes.find('\xFF', 2); at != std::string_view::npos; at = bytes.find('\xFF', at)) {
        const auto place = static_cast<int64_t>(++at);
        const int64_t marker = numbers.at(place, 1);
        if (isWanted(marker))
            return place;
        if (marker >= 0xC0 && marker != 0xFF && (marker < 0xD0 || marker > 0xD8))
            at += 1 + static_cast<size_t>(numbers.at(place + 1, 2));
    }
    return -1;
}

ImageSize jpegSize(std::string_view bytes) {
    const int64_t frame = findJpegMarker(bytes, [](int64_t marker) {
        return marker >= 0xC0 && marker <= 0xCF && marker != 0xC4 && marker != 0xC8 && marker != 0xCC;
    });
    const Numbers numbers{bytes, true};
    return frame < 0 ? ImageSize() : ImageSize{numbers.at(frame + 6, 2), numbers.at(frame + 4, 2)};
}

ImageSize bmpSize(const Numbers &numbers) {
    if (numbers.at(14, 4) == 12)
        return {numbers.at(18, 2), numbers.at(20, 2)};
    // The height is negative if the top row comes first.
    return {numbers.at(18, 4), std::abs(int64_t{static_cast<int32_t>(numbers.at(22, 4))})};
}

ImageSize webpSize(const Numbers &numbers) {
    constexpr int64_t Range = 16384;
    const std::string_view chunk = numbers.bytes.substr(12, 4);
    if (chunk == "VP8X")
        return {numbers.at(24, 3) + 1, numbers.at(27, 3) + 1};
    if (chunk == "VP8L")
        return {numbers.at(21, 4) % Range + 1, numbers.at(21, 4) / Range % Range + 1};
    return {numbers.at(26, 2) % Range, numbers.at(28, 2) % Range};
}

ImageSize tiffSize(const Numbers &numbers) {
    const bool isBigTiff = numbers.at(2, 2) == 43;
    const int64_t word = isBigTiff ? 8 : 4;
    const int64_t countBytes = isBigTiff ? 8 : 2;
    const int64_t directory = numbers.at(word, word);
    ImageSize size;
    for (int64_t index = 0; index < std::min<int64_t>(numbers.at(directory, countBytes), 65535); ++index) {
        const int64_t entry = directory + countBytes + index * (4 + 2 * word);
        const int64_t tag = numbers.at(entry, 2);
        const int64_t type = numbers.at(entry + 2, 2);
        const int64_t value = numbers.at(entry + 4 + word, type == 3 ? 2 : (type == 4 ? 4 : word));
        size.width = std::max(size.width, tag == 256 ? value : 0);
        size.height = std::max(size.height, tag == 257 ? value : 0);
    }
    return size;
}

} // namespace

std::optional<ImageSize> declaredSize(std::string_view bytes) {
    const Numbers bigEndian{bytes, true};
    if (bytes.starts_with("\xFF\xD8"))
        return jpegSize(bytes);
    if (bytes.starts_with("\x89PNG"))
        return ImageSize{bigEndian.at(16, 4), bigEndian.at(20, 4)};
    if (bytes.starts_with("BM"))
        return bmpSize({bytes});
    if (bytes.starts_with("RIFF") && bytes.size() >= 16 && bytes.substr(8, 4) == "WEBP")
        return webpSize({bytes});
    if (bytes.starts_with("II") || bytes.starts_with("MM"))
        return tiffSize({bytes, bytes.front() == 'M'});
    return {};
}

bool isTorn(std::string_view bytes) {
    if (bytes.starts_with("\xFF\xD8")) // A JPEG decoder fills in what is missing with grey and carries on.
        return findJpegMarker(bytes, [](int64_t marker) { return marker == 0xD9; }) < 0;
    return bytes.empty() ||
           (bytes.starts_with("\x89PNG") && bytes.rfind("IEND\xAE\x42\x60\x82") == std::string_view::npos);
}

} // namespace blindspot
