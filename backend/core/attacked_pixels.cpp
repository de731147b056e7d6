#include "core/attacked_pixels.h"

#include "core/byte_buffer.h"

#include <algorithm>
#include <array>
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

namespace {

/// With no call or branch in it, so that a loop of them is vectorised.
template <bool RoundsUp> int levelOf(float clean, float change, float bound, float lift) {
    constexpr float DropsFractions = 0x1.8p23F;
    const float exact = std::max(-bound, std::min(bound, change * 255));
    const float levels =
        RoundsUp ? std::copysign(static_cast<float>(static_cast<int>(std::abs(exact) + lift)), exact) : exact;
    return std::clamp(static_cast<int>(clean + levels + DropsFractions - DropsFractions), 0, 255);
}

template <bool RoundsUp>
void attackView(const uint8_t *clean, const float *changes, size_t area, const Rounding &rounding, uint8_t *attacked) {
    constexpr size_t Block = 512;
    const auto bound = static_cast<float>(rounding.wholeLevels);
    const float lift = 1 - rounding.upFrom.value_or(1);
    std::array<float, 3 * Block> inPixelOrder{};
    std::array<uint8_t, 3 * Block> levels{};
    for (size_t first = 0; first < area; first += Block) {
        const size_t count = std::min(Block, area - first);
        for (size_t pixel = 0; pixel < count; ++pixel) {
            inPixelOrder[3 * pixel] = changes[first + pixel];
            inPixelOrder[3 * pixel + 1] = changes[area + first + pixel];
            inPixelOrder[3 * pixel + 2] = changes[2 * area + first + pixel];
        }
        std::copy_n(clean + 3 * first, 3 * count, levels.begin());
        for (size_t value = 0; value < levels.size(); ++value)
            levels[value] = static_cast<uint8_t>(levelOf<RoundsUp>(levels[value], inPixelOrder[value], bound, lift));
        std::copy_n(levels.begin(), 3 * count, attacked + 3 * first);
    }
}

} // namespace

uint8_t attackedLevel(uint8_t clean, float change, const Rounding &rounding) {
    const auto level = rounding.upFrom ? levelOf<true> : levelOf<false>;
    return static_cast<uint8_t>(
        level(clean, change, static_cast<float>(rounding.wholeLevels), 1 - rounding.upFrom.value_or(1)));
}

Array<uint8_t> attackedPixels(const Frame &frame, const Array<float> &delta, const Rounding &rounding) {
    const size_t area = static_cast<size_t>(frame.height()) * static_cast<size_t>(frame.width());
    const ByteBuffer buffer = newByteBuffer(frame.pixels.elements().size());
    auto *pixels = reinterpret_cast<uint8_t *>(buffer.get());
    const auto attack = rounding.upFrom ? attackView<true> : attackView<false>;
    for (size_t first = 0; first < frame.pixels.elements().size(); first += 3 * area)
        attack(frame.pixels.data() + first, delta.data() + first, area, rounding, pixels + first);
    return {frame.pixels.shape(), std::shared_ptr<const uint8_t>(buffer, pixels)};
}

} // namespace blindspot
