#include "core/pose.h"

#include <cmath>

namespace blindspot {

Array<double> rigidTransform(const std::array<double, 3> &translation, const std::array<double, 4> &rotation) {
    const auto [w, x, y, z] = rotation;
    const double s = 2 / (w * w + x * x + y * y + z * z);
    return {{4, 4},
            std::vector<double>{1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), translation[0], //
                                s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), translation[1], //
                                s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), translation[2], //
                                0, 0, 0, 1}};
}

Array<double> chained(const Array<double> &first, const Array<double> &second) {
    std::vector<double> product(16);
    for (size_t cell = 0; cell < product.size(); ++cell) {
        for (size_t inner = 0; inner < 4; ++inner)
            product[cell] += second.data()[cell / 4 * 4 + inner] * first.data()[inner * 4 + cell % 4];
    }
    return {{4, 4}, std::move(product)};
}

double yawOf(const std::array<double, 4> &rotation) {
    const auto [w, x, y, z] = rotation;
    return std::atan2(2 * (x * y + z * w), w * w + x * x - y * y - z * z);
}

Array<double> toWorldFrom(std::string_view origin, const Frame &frame) {
    if (!frame.ego || frame.calibration.empty())
        return {};
    const Array<double> fromEgo = rigidTransform(frame.ego->position, frame.ego->rotation);
    return origin == "ego" ? fromEgo : chained(frame.calibration.lidarToEgo, fromEgo);
}

} // namespace blindspot
