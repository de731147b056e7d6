#include "scene/lidar_file.h"

#include "core/errors.h"
#include "core/text.h"
#include "scene/limits.h"

#include <array>
#include <cmath>
#include <cstring>

namespace blindspot {

Array<float> readLidarPoints(const std::filesystem::path &path) {
    constexpr int64_t Columns = 5;
    const std::string bytes = readWithin(path, "lidar file", limits::LidarBytes);
    const std::string subject = "The lidar file " + inQuotes(path.string());
    if (bytes.empty() || bytes.size() % (Columns * sizeof(float)) != 0)
        throw BadInput(subject + " is cut short, or does not hold five float32 values a point; copy it again.");
    std::vector<float> values(bytes.size() / sizeof(float));
    std::memcpy(values.data(), bytes.data(), bytes.size());
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
        throw BadInput(subject + " holds values that are not numbers; copy it again.");
    const int64_t count = std::ssize(values) / Columns;
    return {{count, Columns}, std::move(values)};
}

Array<uint8_t> readPointLabels(const std::filesystem::path &path, int64_t pointCount) {
    constexpr std::array<uint8_t, 32> Scored{0, 0, 7, 7, 7, 0, 7, 0,  0,  1,  0,  0,  8,  0, 2,  3,
                                             3, 4, 5, 0, 0, 6, 9, 10, 11, 12, 13, 14, 15, 0, 16, 0};
    const std::string bytes = readWithin(path, "lidarseg file", limits::LidarBytes);
    const std::string subject = "The lidarseg file " + inQuotes(path.string());
    if (std::ssize(bytes) != pointCount)
        throw BadInput(subject + " has " + std::to_string(bytes.size()) + " labels for " + std::to_string(pointCount) +
                       " points; copy it again.");
    std::vector<uint8_t> labels(bytes.begin(), bytes.end());
    for (uint8_t &label : labels) {
        if (label >= Scored.size())
            throw BadInput(subject + " has the label " + std::to_string(label) +
                           ", but lidarseg's end at 31; use the data set's own file.");
        label = Scored.at(label);
    }
    return {{pointCount}, std::move(labels)};
}

} // namespace blindspot
