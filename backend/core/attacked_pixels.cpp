#include "core/attacked_pixels.h"

#include <algorithm>
#include <cmath>

namespace blindspot {

float largestChangeWithin(double eps) {
    const auto nearest = static_cast<float>(eps);
    return nearest > eps ? std::nextafter(nearest, 0.0F) : nearest;
}

float largestMagnitude(const Array<float> &values) {
    float largest = 0;
    for (const float value : values.elements())
        largest = std::max(largest, std::abs(value));
    return largest;
}

int wholeLevelsWithin(double eps) { return static_cast<int>(std::floor(std::fmin(eps, 1) * 255 + 1e-6)); }

uint8_t attackedLevel(uint8_t clean, float change, const Rounding &rounding) {
    const auto bound = static_cast<float>(rounding.wholeLevels);
    float levels = std::max(-bound, std::min(bound, change * 255));
    if (rounding.upFrom)
        levels = std::copysign(std::floor(std::abs(levels) + (1 - *rounding.upFrom)), levels);
    return static_cast<uint8_t>(std::lrint(std::clamp(static_cast<float>(clean) + levels, 0.0F, 255.0F)));
}

Array<uint8_t> attackedPixels(const Frame &frame, const Array<float> &delta, const Rounding &rounding) {
    const size_t area = static_cast<size_t>(frame.height()) * static_cast<size_t>(frame.width());
    std::vector<uint8_t> pixels(frame.pixels.elements().begin(), frame.pixels.elements().end());
    for (size_t plane = 0; plane < 3 * frame.cameras.size(); ++plane) {
        const float *changes = delta.data() + plane * area;
        uint8_t *channel = pixels.data() + plane / 3 * 3 * area + plane % 3;
        for (size_t pixel = 0; pixel < area; ++pixel)
            channel[3 * pixel] = attackedLevel(channel[3 * pixel], changes[pixel], rounding);
    }
    return {frame.pixels.shape(), std::move(pixels)};
}

} // namespace blindspot
