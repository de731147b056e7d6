#include "scene/image_header.h"

#include "core/errors.h"
#include "scene/limits.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <memory>
#include <utility>
#include <vector>

#include <jpeglib.h>
#include <libexif/exif-data.h>
#include <tiffio.h>
#include <webp/demux.h>

namespace blindspot {
namespace {

constexpr std::string_view ExifPrefix("Exif\0\0", 6);

template <class T> using Owned = std::unique_ptr<T, void (*)(T *)>;

void require(bool isWhole) {
    if (!isWhole)
        throw BadInput("is damaged or cut short; copy it again");
}

void requireModestSize(const ImageSize &size) {
    if (std::max(size.width, size.height) > limits::ImageSide || size.width * size.height > limits::ImagePixels)
        throw BadInput("is " + std::to_string(size.width) + "x" + std::to_string(size.height) +
                       ", and the limits are " + std::to_string(limits::ImageSide) + " pixels a side and " +
                       std::to_string(limits::ImagePixels / 1'000'000) + " million in all; scale it down");
}

const uint8_t *dataOf(std::string_view bytes) { return reinterpret_cast<const uint8_t *>(bytes.data()); }
std::string_view viewOf(const uint8_t *data, size_t size) { return {reinterpret_cast<const char *>(data), size}; }

int orientationIn(std::string_view exif) {
    const std::string block = std::string(exif.starts_with(ExifPrefix) ? "" : ExifPrefix).append(exif);
    const Owned<ExifData> data(exif_data_new_from_data(dataOf(block), static_cast<unsigned>(block.size())),
                               exif_data_unref);
    const ExifEntry *entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
    const bool isThere = entry != nullptr && entry->format == EXIF_FORMAT_SHORT && entry->size >= 2;
    const int orientation = isThere ? exif_get_short(entry->data, exif_data_get_byte_order(data.get())) : 1;
    return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

ImageHeader jpegHeader(std::string_view bytes) {
    jpeg_error_mgr errors{};
    jpeg_decompress_struct jpeg{.err = jpeg_std_error(&errors)};
    errors.error_exit = [](j_common_ptr) { require(false); };
    errors.output_message = [](j_common_ptr) {};
    const Owned<jpeg_decompress_struct> owner(&jpeg, jpeg_destroy_decompress);
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, dataOf(bytes), bytes.size());
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, UINT16_MAX);
    jpeg_read_header(&jpeg, TRUE);
    // The decoder would fill in what is missing with grey. A thumbnail has an end marker too, but before this point.
    const std::string_view scans = viewOf(jpeg.src->next_input_byte, jpeg.src->bytes_in_buffer);
    require(scans.end() == bytes.end() && scans.find("\xFF\xD9") != std::string_view::npos);
    for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
        if (const std::string_view exif = viewOf(marker->data, marker->data_length); exif.starts_with(ExifPrefix))
            return {{jpeg.image_width, jpeg.image_height}, {orientationIn(exif)}};
    }
    return {{jpeg.image_width, jpeg.image_height}};
}

ImageHeader webpHeader(std::string_view bytes) {
    const WebPData data{dataOf(bytes), bytes.size()};
    const Owned<WebPDemuxer> webp(WebPDemux(&data), WebPDemuxDelete);
    require(webp != nullptr);
    WebPChunkIterator exif{};
    WebPDemuxGetChunk(webp.get(), "EXIF", 1, &exif);
    return {{WebPDemuxGetI(webp.get(), WEBP_FF_CANVAS_WIDTH), WebPDemuxGetI(webp.get(), WEBP_FF_CANVAS_HEIGHT)},
            {orientationIn(viewOf(exif.chunk.bytes, exif.chunk.size))}};
}

/// Zero past the end.
uint32_t numberAt(std::string_view bytes, size_t place, size_t length, std::endian order = std::endian::big) {
    uint32_t value = 0;
    for (size_t digit = 0; digit < length && place + length <= bytes.size(); ++digit)
        value = value * 256 + dataOf(bytes)[place + (order == std::endian::big ? digit : length - 1 - digit)];
    return value;
}

/// libpng gives the chunks after the pixels, where some programs put EXIF, only once it has decoded those.
std::string_view pngChunk(std::string_view bytes, std::string_view name) {
    for (size_t at = 8; at + 8 <= bytes.size(); at += size_t{12} + numberAt(bytes, at, 4)) {
        if (bytes.substr(at + 4, 4) == name)
            return bytes.substr(at + 8, numberAt(bytes, at, 4));
    }
    return {};
}

ImageHeader pngHeader(std::string_view bytes) {
    require(bytes.rfind("IEND\xAE\x42\x60\x82") != std::string_view::npos);
    const uint32_t significant = numberAt(pngChunk(bytes, "sBIT"), 0, 1);
    return {{numberAt(bytes, 16, 4), numberAt(bytes, 20, 4)},
            {.orientation = orientationIn(pngChunk(bytes, "eXIf")),
             .bits = static_cast<int>(numberAt(bytes, 24, 1)),
             .white = significant <= 16 ? static_cast<int>((1U << significant) - 1) : 0,
             .shouldBeSpread = true}};
}

ImageHeader bmpHeader(std::string_view bytes) {
    const auto at = [&](size_t place, size_t length) { return numberAt(bytes, place, length, std::endian::little); };
    // The oldest header has 12 bytes. In the others, the height is negative if the top row comes first.
    return {at(14, 4) == 12 ? ImageSize{at(18, 2), at(20, 2)}
                            : ImageSize{at(18, 4), std::abs(int64_t{static_cast<int32_t>(at(22, 4))})}};
}

/// A string as libtiff's file.
struct MemoryFile {
    std::string &bytes;
    size_t place = 0;

    static MemoryFile &of(thandle_t handle) { return *static_cast<MemoryFile *>(handle); }

    static tmsize_t read(thandle_t handle, void *target, tmsize_t count) {
        auto &[bytes, place] = of(handle);
        const size_t copied = bytes.copy(static_cast<char *>(target), count, std::min(place, bytes.size()));
        place += copied;
        return static_cast<tmsize_t>(copied);
    }

    static tmsize_t write(thandle_t handle, void *source, tmsize_t count) {
        auto &[bytes, place] = of(handle);
        bytes.resize(std::max(bytes.size(), place));
        bytes.replace(std::exchange(place, place + count), count, static_cast<const char *>(source), count);
        return count;
    }

    static toff_t seek(thandle_t handle, toff_t offset, int from) {
        auto &[bytes, place] = of(handle);
        return place = offset + (from == SEEK_SET ? 0 : (from == SEEK_CUR ? place : bytes.size()));
    }

    static toff_t size(thandle_t handle) { return of(handle).bytes.size(); }
};

/// Says that the image is upright, and that its alpha has been multiplied in already.
void keepSamplesAsStored(TIFF *tiff, std::vector<uint16_t> extras, uint64_t size) {
    // The new tags go at the end, where they would be taken for the pixels that a torn file lacks.
    const uint32_t parts = TIFFIsTiled(tiff) != 0 ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    for (uint32_t part = 0; part < parts; ++part) {
        const uint64_t count = TIFFGetStrileByteCount(tiff, part);
        require(count > 0 && count <= size && TIFFGetStrileOffset(tiff, part) <= size - count);
    }
    std::ranges::replace(extras, EXTRASAMPLE_UNASSALPHA, EXTRASAMPLE_ASSOCALPHA);
    TIFFSetField(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    if (!extras.empty())
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
    require(TIFFRewriteDirectory(tiff) == 1);
}

ImageHeader tiffHeader(std::string &bytes) {
    [[maybe_unused]] static const std::array silenced{TIFFSetErrorHandler(nullptr), TIFFSetWarningHandler(nullptr)};
    MemoryFile file{bytes};
    const Owned<TIFF> tiff(TIFFClientOpen(
                               "image", "r+cm", &file, MemoryFile::read, MemoryFile::write, MemoryFile::seek,
                               [](thandle_t) { return 0; }, MemoryFile::size, nullptr, nullptr),
                           TIFFClose);
    require(tiff != nullptr);
    const auto field = [&](uint32_t tag, auto otherwise) {
        TIFFGetField(tiff.get(), tag, &otherwise);
        return otherwise;
    };
    const auto value = [&](uint32_t tag, uint16_t otherwise = 1) -> int { return field(tag, otherwise); };
    uint16_t extraCount = 0;
    uint16_t *kinds = nullptr;
    TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extraCount, &kinds);
    const std::vector<uint16_t> extras(kinds, kinds + extraCount);
    const int alpha = extras.empty() ? EXTRASAMPLE_UNSPECIFIED : extras.front();
    // Writers also put the field's default here, or this image's brightest value. Neither tells a depth.
    const int most = value(TIFFTAG_MAXSAMPLEVALUE, 0);
    const bool isDepth = most < UINT16_MAX && std::has_single_bit(static_cast<unsigned>(most) + 1);
    const ImageHeader header{{field(TIFFTAG_IMAGEWIDTH, 0U), field(TIFFTAG_IMAGELENGTH, 0U)},
                             {.orientation = value(TIFFTAG_ORIENTATION),
                              .bits = value(TIFFTAG_BITSPERSAMPLE),
                              .white = isDepth ? most : 0,
                              .isFloat = value(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_IEEEFP,
                              .isSigned = value(TIFFTAG_SAMPLEFORMAT) == SAMPLEFORMAT_INT,
                              .isPremultiplied = alpha == EXTRASAMPLE_ASSOCALPHA,
                              .isGreyOrRgb = value(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_RGB
                                                 ? value(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG
                                                 : value(TIFFTAG_PHOTOMETRIC) == PHOTOMETRIC_MINISBLACK &&
                                                       value(TIFFTAG_SAMPLESPERPIXEL) == 1}};
    requireModestSize(header.size);
    if (header.encoding.orientation != ORIENTATION_TOPLEFT || alpha == EXTRASAMPLE_UNASSALPHA)
        keepSamplesAsStored(tiff.get(), extras, bytes.size());
    return header;
}

ImageHeader headerOf(std::string &bytes) {
    require(!bytes.empty());
    if (bytes.starts_with("\xFF\xD8"))
        return jpegHeader(bytes);
    if (bytes.starts_with("\x89PNG"))
        return pngHeader(bytes);
    if (bytes.starts_with("BM"))
        return bmpHeader(bytes);
    if (bytes.starts_with("RIFF") && bytes.find("WEBP") == 8)
        return webpHeader(bytes);
    if (bytes.starts_with("II") || bytes.starts_with("MM"))
        return tiffHeader(bytes);
    throw BadInput("is not JPEG, PNG, BMP, TIFF or WebP, whatever its name says; convert it to one");
}

} // namespace

ImageHeader readImageHeader(std::string &bytes) {
    const ImageHeader header = headerOf(bytes);
    requireModestSize(header.size);
    return header;
}

} // namespace blindspot
