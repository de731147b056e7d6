#include "project/numpy_output.h"

#include "scene/zip_file.h"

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

} // namespace

void addNpy(OutputFiles &files, const std::filesystem::path &path, const Array<float> &array) {
    const std::string header = headerFor(array.shape());
    files.add(path, {std::as_bytes(std::span(header)), std::as_bytes(array.elements())});
}

void writeNpz(const std::filesystem::path &path, const std::vector<NamedArray> &arrays) {
    requireOutputPlace(path);
    std::list<std::string> headers;
    std::vector<ZipMember> members;
    members.reserve(arrays.size());
    for (const NamedArray &array : arrays)
        members.push_back({array.name + ".npy",
                           {std::as_bytes(std::span(headers.emplace_back(headerFor(array.shape)))),
                            std::as_bytes(array.values.elements())}});
    writeZip(path, members);
}

} // namespace blindspot
