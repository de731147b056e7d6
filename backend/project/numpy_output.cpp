#include "project/numpy_output.h"

#include "core/text.h"

#include <zip.h>

#include <array>

namespace blindspot {
namespace {

std::string headerFor(const Shape &sizes) {
    std::string shape;
    for (const int64_t size : sizes)
        shape += std::to_string(size) + ", ";
    std::string description = "{'descr': '<f4', 'fortran_order': False, 'shape': (" + shape + "), }";
    std::string header("\x93NUMPY\x01\x00", 8);
    // Two bytes of length follow, and the data must start at a multiple of 64.
    description.append(63 - (header.size() + 2 + description.size()) % 64, ' ').push_back('\n');
    header += {static_cast<char>(description.size() % 256), static_cast<char>(description.size() / 256)};
    return header + description;
}

zip_buffer_fragment_t fragmentOf(std::span<const std::byte> bytes) {
    // NOLINTNEXTLINE(*-const-cast): libzip only reads it.
    return {reinterpret_cast<zip_uint8_t *>(const_cast<std::byte *>(bytes.data())), bytes.size()};
}

} // namespace

void addNpy(OutputFiles &files, const std::filesystem::path &path, const Array<float> &array) {
    const std::string header = headerFor(array.shape());
    files.add(path, {std::as_bytes(std::span(header)), std::as_bytes(array.elements())});
}

void writeNpy(const std::filesystem::path &path, const Array<float> &array) {
    OutputFiles files;
    addNpy(files, path, array);
    files.commit();
}

void writeNpz(const std::filesystem::path &path, const std::vector<NamedArray> &arrays) {
    requireOutputPlace(path);
    // libzip writes beside the file, and renames that when it is closed.
    std::unique_ptr<zip_t, void (*)(zip_t *)> archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr),
                                                      zip_discard);
    const auto require = [&](bool isDone) {
        if (!isDone)
            throw std::runtime_error("Cannot write " + inQuotes(path.string()) +
                                     (archive ? std::string(": ") + zip_strerror(archive.get()) : "") + ".");
    };
    require(archive != nullptr);
    std::list<std::string> headers;
    for (const NamedArray &array : arrays) {
        const std::array parts{fragmentOf(std::as_bytes(std::span(headers.emplace_back(headerFor(array.shape))))),
                               fragmentOf(std::as_bytes(array.values.elements()))};
        zip_source_t *source = zip_source_buffer_fragment(archive.get(), parts.data(), parts.size(), 0);
        const zip_int64_t index = zip_file_add(archive.get(), (array.name + ".npy").c_str(), source, ZIP_FL_ENC_UTF_8);
        if (index < 0)
            zip_source_free(source);
        require(index >= 0 &&
                zip_set_file_compression(archive.get(), static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0) == 0);
    }
    require(zip_close(archive.get()) == 0);
    std::ignore = archive.release(); // Closing has freed it.
}

} // namespace blindspot
