#include "scene/image_header.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <functional>
#include <vector>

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

    std::string_view text(int64_t place, int64_t length) const {
        return bytes.substr(std::min(static_cast<size_t>(place), bytes.size()), static_cast<size_t>(length));
    }
};

/// The place of the first marker that is wanted, or -1. Follows the segments, since a thumbnail has markers of its own
/// and cameras append data after the end.
int64_t findJpegMarker(std::string_view bytes, const std::function<bool(int64_t marker, int64_t place)> &isWanted) {
    const Numbers numbers{bytes, true};
    for (size_t at = bytes.find('\xFF', 2); at != std::string_view::npos; at = bytes.find('\xFF', at)) {
        const auto place = static_cast<int64_t>(++at);
        const int64_t marker = numbers.at(place, 1);
        if (isWanted(marker, place))
            return place;
        if (marker >= 0xC0 && marker != 0xFF && (marker < 0xD0 || marker > 0xD8))
            at += 1 + static_cast<size_t>(numbers.at(place + 1, 2));
    }
    return -1;
}

ImageSize jpegSize(std::string_view bytes) {
    const int64_t frame = findJpegMarker(bytes, [](int64_t marker, int64_t /*place*/) {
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

bool isJpeg(std::string_view bytes) { return bytes.starts_with("\xFF\xD8"); }
bool isPng(std::string_view bytes) { return bytes.starts_with("\x89PNG"); }
bool isTiff(std::string_view bytes) { return bytes.starts_with("II") || bytes.starts_with("MM"); }
bool isWebp(std::string_view bytes) {
    return bytes.starts_with("RIFF") && bytes.size() >= 16 && bytes.substr(8, 4) == "WEBP";
}

enum class Tag : uint16_t {
    Width = 256,
    Height = 257,
    BitsPerSample = 258,
    Photometric = 262,
    Orientation = 274,
    SamplesPerPixel = 277,
    MaxSampleValue = 281,
    PlanarConfiguration = 284,
    ExtraSamples = 338,
    SampleFormat = 339
};

/// The first value of a field, and where it lies.
struct TiffField {
    Tag tag;
    int64_t value = 0;
    int64_t place = 0;
    int64_t length = 0;
};

/// Of a TIFF's first image, or of EXIF data, which is laid out alike. Only fields of whole numbers are listed.
std::vector<TiffField> tiffFields(std::string_view bytes) {
    // By type: unsigned and signed numbers of 8, 16, 32 and 64 bits.
    constexpr auto Lengths = std::to_array<int64_t>({0, 1, 0, 2, 4, 0, 1, 0, 2, 4, 0, 0, 0, 0, 0, 0, 8, 8});
    if (!isTiff(bytes))
        return {};
    const Numbers numbers{bytes, bytes.front() == 'M'};
    const bool isBigTiff = numbers.at(2, 2) == 43;
    const int64_t word = isBigTiff ? 8 : 4;
    const int64_t countBytes = isBigTiff ? 8 : 2;
    const int64_t directory = numbers.at(word, word);
    std::vector<TiffField> fields;
    for (int64_t index = 0; index < std::min<int64_t>(numbers.at(directory, countBytes), 65535); ++index) {
        const int64_t entry = directory + countBytes + index * (4 + 2 * word);
        const auto type = static_cast<size_t>(numbers.at(entry + 2, 2));
        const int64_t length = type < Lengths.size() ? Lengths.at(type) : 0;
        const bool isInline = numbers.at(entry + 4, word) * length <= word;
        const int64_t place = isInline ? entry + 4 + word : numbers.at(entry + 4 + word, word);
        if (length > 0 && place + length <= std::ssize(bytes))
            fields.push_back({static_cast<Tag>(numbers.at(entry, 2)), numbers.at(place, length), place, length});
    }
    return fields;
}

/// Values past 16 bits mean nothing for the tags that this is used for.
int shortValue(const std::vector<TiffField> &fields, Tag tag, int otherwise) {
    const auto field = std::ranges::find(fields, tag, &TiffField::tag);
    return field != fields.end() && field->value <= UINT16_MAX ? static_cast<int>(field->value) : otherwise;
}

ImageSize tiffSize(std::string_view bytes) {
    ImageSize size;
    for (const TiffField &field : tiffFields(bytes)) {
        size.width = std::max(size.width, field.tag == Tag::Width ? field.value : 0);
        size.height = std::max(size.height, field.tag == Tag::Height ? field.value : 0);
    }
    return size;
}

constexpr std::string_view ExifPrefix("Exif\0\0", 6);
constexpr int PremultipliedAlpha = 1;
constexpr int StraightAlpha = 2;

int orientationIn(std::string_view exif) {
    const int orientation =
        shortValue(tiffFields(exif.substr(exif.starts_with(ExifPrefix) ? ExifPrefix.size() : 0)), Tag::Orientation, 1);
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

std::string_view jpegExif(std::string_view bytes) {
    constexpr int64_t App1 = 0xE1;
    constexpr int64_t StartOfScan = 0xDA;
    const Numbers numbers{bytes, true};
    const int64_t found = findJpegMarker(bytes, [&](int64_t marker, int64_t place) {
        return marker == StartOfScan || (marker == App1 && numbers.text(place + 3, 6) == ExifPrefix);
    });
    return found >= 0 && numbers.at(found, 1) == App1 ? numbers.text(found + 3, numbers.at(found + 1, 2)) : "";
}

std::string_view pngChunk(std::string_view bytes, std::string_view name) {
    const Numbers numbers{bytes, true};
    for (int64_t at = 8; at < std::ssize(bytes); at += 12 + numbers.at(at, 4)) {
        if (numbers.text(at + 4, 4) == name)
            return numbers.text(at + 8, numbers.at(at, 4));
    }
    return {};
}

std::string_view webpChunk(std::string_view bytes, std::string_view name) {
    const Numbers numbers{bytes};
    for (int64_t at = 12; at < std::ssize(bytes); at += 8 + (numbers.at(at + 4, 4) + 1) / 2 * 2) {
        if (numbers.text(at, 4) == name)
            return numbers.text(at + 8, numbers.at(at + 4, 4));
    }
    return {};
}

ImageEncoding pngEncoding(std::string_view bytes) {
    const int64_t significant = Numbers{pngChunk(bytes, "sBIT")}.at(0, 1);
    return {.orientation = orientationIn(pngChunk(bytes, "eXIf")),
            .bits = static_cast<int>(Numbers{bytes}.at(24, 1)),
            .white = significant <= 16 ? static_cast<int>((1U << static_cast<unsigned>(significant)) - 1) : 0,
            .shouldBeSpread = true};
}

ImageEncoding tiffEncoding(std::string_view bytes) {
    const std::vector<TiffField> fields = tiffFields(bytes);
    const auto value = [&](Tag tag, int otherwise) { return shortValue(fields, tag, otherwise); };
    const bool isGrey = value(Tag::Photometric, 1) == 1 && value(Tag::SamplesPerPixel, 1) == 1;
    const bool isRgb = value(Tag::Photometric, 1) == 2 && value(Tag::PlanarConfiguration, 1) == 1;
    // Writers also put the field's default here, or this image's brightest value. Neither tells a depth.
    const int most = value(Tag::MaxSampleValue, 0);
    const bool isDepth = most < UINT16_MAX && std::has_single_bit(static_cast<unsigned>(most) + 1);
    return {.orientation = orientationIn(bytes),
            .bits = value(Tag::BitsPerSample, 1),
            .white = isDepth ? most : 0,
            .isFloat = value(Tag::SampleFormat, 1) == 3,
            .isSigned = value(Tag::SampleFormat, 1) == 2,
            .isPremultiplied = value(Tag::ExtraSamples, 0) == PremultipliedAlpha,
            .isGreyOrRgb = isGrey || isRgb};
}

} // namespace

std::optional<ImageSize> declaredSize(std::string_view bytes) {
    const Numbers bigEndian{bytes, true};
    if (isJpeg(bytes))
        return jpegSize(bytes);
    if (isPng(bytes))
        return ImageSize{bigEndian.at(16, 4), bigEndian.at(20, 4)};
    if (bytes.starts_with("BM"))
        return bmpSize({bytes});
    if (isWebp(bytes))
        return webpSize({bytes});
    if (isTiff(bytes))
        return tiffSize(bytes);
    return {};
}

ImageEncoding declaredEncoding(std::string_view bytes) {
    if (isJpeg(bytes))
        return {.orientation = orientationIn(jpegExif(bytes))};
    if (isPng(bytes))
        return pngEncoding(bytes);
    if (isWebp(bytes))
        return {.orientation = orientationIn(webpChunk(bytes, "EXIF"))};
    return isTiff(bytes) ? tiffEncoding(bytes) : ImageEncoding();
}

void disableTiffConversions(std::string &bytes) {
    const bool isBigEndian = bytes.starts_with("MM");
    for (const TiffField &field : tiffFields(bytes)) {
        // Orientation 1 is upright, and alpha of kind 1 has been multiplied in already.
        if (field.tag == Tag::Orientation || (field.tag == Tag::ExtraSamples && field.value == StraightAlpha)) {
            std::fill_n(bytes.begin() + field.place, field.length, '\0');
            bytes.at(static_cast<size_t>(field.place + (isBigEndian ? field.length - 1 : 0))) = 1;
        }
    }
}

bool isTorn(std::string_view bytes) {
    if (isJpeg(bytes)) // A JPEG decoder fills in what is missing with grey and carries on.
        return findJpegMarker(bytes, [](int64_t marker, int64_t /*place*/) { return marker == 0xD9; }) < 0;
    return bytes.empty() || (isPng(bytes) && bytes.rfind("IEND\xAE\x42\x60\x82") == std::string_view::npos);
}

} // namespace blindspot
