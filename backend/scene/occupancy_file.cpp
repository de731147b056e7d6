#include "scene/occupancy_file.h"

#include "core/errors.h"
#include "core/frame.h"
#include "scene/limits.h"
#include "scene/numpy_file.h"
#include "scene/zip_file.h"

namespace blindspot {
namespace {

/// Throws BadInput with a clause.
Array<uint8_t> parseVolume(std::string_view file) {
    const NumpyArray array(file);
    std::vector<uint8_t> values = array.bytes();
    if (array.shape().size() != 3)
        throw BadInput("does not have the three axes x, y and z");
    return {array.shape(), std::move(values)};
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
