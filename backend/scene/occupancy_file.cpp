#include "scene/occupancy_file.h"

#include "core/errors.h"
#include "core/frame.h"
#include "scene/limits.h"
#include "scene/zip_file.h"

#include <regex>

namespace blindspot {
namespace {

/// What the header of an .npy file says.
struct Layout {
    Shape shape;
    size_t valueBytes = 1;
    bool isBigEndian = false;
    bool isColumnMajor = false;
    size_t start = 0;
};

/// Throws BadInput with a clause.
Layout layoutOf(std::string_view file) {
    constexpr size_t LongestHeader = 1024;
    const size_t end = file.substr(0, LongestHeader).find('\n', 10);
    if (!file.starts_with("\x93NUMPY") || end == std::string_view::npos)
        throw BadInput("is not a NumPy array");
    const std::string header(file.substr(0, end));
    std::smatch type;
    std::smatch sizes;
    if (!std::regex_search(header, type, std::regex(R"('descr': *'([<>|=])[uib]([1248])')")))
        throw BadInput("does not hold whole numbers");
    if (!std::regex_search(header, sizes, std::regex(R"('shape': *\((\d{1,5}), *(\d{1,5}), *(\d{1,5}),? *\))")))
        throw BadInput("does not have the three axes x, y and z");
    Layout layout{{std::stoll(sizes[1]), std::stoll(sizes[2]), std::stoll(sizes[3])},
                  std::stoul(type[2]),
                  type[1] == ">",
                  std::regex_search(header, std::regex("'fortran_order': *True")),
                  end + 1};
    const auto count = static_cast<size_t>(elementCount(layout.shape));
    if (count == 0 || file.size() - layout.start != count * layout.valueBytes)
        throw BadInput("does not hold the " + formatShape(layout.shape) + " values that it declares");
    return layout;
}

Array<uint8_t> parseVolume(std::string_view file) {
    const Layout layout = layoutOf(file);
    const auto rows = static_cast<size_t>(layout.shape[0]);
    const auto columns = static_cast<size_t>(layout.shape[1]);
    const auto levels = static_cast<size_t>(layout.shape[2]);
    std::vector<uint8_t> values(rows * columns * levels);
    for (size_t at = 0; at < values.size(); ++at) {
        const size_t stored =
            layout.isColumnMajor ? (at % levels * columns + at / levels % columns) * rows + at / levels / columns : at;
        const std::string_view value = file.substr(layout.start + stored * layout.valueBytes, layout.valueBytes);
        if (value.substr(layout.isBigEndian ? 0 : 1, value.size() - 1).find_first_not_of('\0') != std::string::npos)
            throw BadInput("has values outside 0 to 255");
        values[at] = static_cast<uint8_t>(layout.isBigEndian ? value.back() : value.front());
    }
    return {layout.shape, std::move(values)};
}

} // namespace

Array<uint8_t> readVoxelLabels(const std::filesystem::path &path) {
    const ZipFile archive(path, "occupancy file");
    const auto refusal = [&](const std::string &array, const std::string &clause) {
        return BadInput("The array " + inQuotes(array) + " of the occupancy file " + inQuotes(path.string()) + " " +
                        clause + "; use Occ3D's own file, or save it as uint8 [x, y, z].");
    };
    const auto read = [&](const std::string &array) {
        const std::string file = archive.read(array + ".npy", limits::ArchiveMemberBytes);
        try {
            return parseVolume(file);
        } catch (const BadInput &problem) {
            throw refusal(array, problem.what());
        }
    };
    Array<uint8_t> classes = read("semantics");
    if (std::ranges::count(archive.names(), "mask_camera.npy") == 0)
        return classes;
    const Array<uint8_t> isSeen = read("mask_camera");
    if (isSeen.shape() != classes.shape())
        throw refusal("mask_camera", "is " + formatShape(isSeen.shape()) + ", not " + formatShape(classes.shape()));
    std::vector<uint8_t> labels(classes.elements().size());
    std::ranges::transform(classes.elements(), isSeen.elements(), labels.begin(),
                           [](uint8_t label, uint8_t seen) { return seen != 0 ? label : IgnoredLabel; });
    return {classes.shape(), std::move(labels)};
}

} // namespace blindspot
