#include "widgets/views/heat.h"

#include <cmath>

namespace blindspot {
namespace {

/// `levelOf(red, green, blue)` for each pixel.
template <class LevelOf> Array<uint8_t> perPixel(const Array<float> &values, const LevelOf &levelOf) {
    const Shape &shape = values.shape();
    const int64_t area = shape[2] * shape[3];
    std::vector<uint8_t> levels(static_cast<size_t>(shape[0] * area));
    for (int64_t view = 0; view < shape[0]; ++view) {
        const float *red = values.data() + 3 * view * area;
        uint8_t *plane = levels.data() + view * area;
        for (int64_t pixel = 0; pixel < area; ++pixel)
            plane[pixel] = levelOf(red[pixel], red[area + pixel], red[2 * area + pixel]);
    }
    return {{shape[0], shape[2], shape[3]}, std::move(levels)};
}

/// Rounded and clamped. What is not a number becomes 0.
uint8_t toLevel(float value) { return value > 0 ? static_cast<uint8_t>(std::min(value + 0.5F, 255.0F)) : 0; }

} // namespace

Heat::Heat(Heatmap heatmap, Pooling pooledBy, bool hasSigns)
    : map(std::move(heatmap)), pooling(pooledBy), isSigned(hasSigns) {
    for (const uint8_t level : map.levels.elements())
        ++histogram[level];
}

double Heat::valueOf(int level) const {
    const double share = isSigned ? (level - 128) / 127.0 : level / 255.0;
    return std::copysign(map.top * std::pow(std::abs(share), map.power), share);
}

double Heat::percentile(double percent) const {
    const size_t zero = isSigned ? 128 : 0;
    const auto countAt = [&](size_t level) { return histogram[level] + (isSigned ? histogram[256 - level] : 0); };
    int64_t total = 0;
    for (size_t level = zero + 1; level < 256; ++level)
        total += countAt(level);
    size_t level = zero;
    for (int64_t within = 0; level < 255 && static_cast<double>(within) * 100 < percent * static_cast<double>(total);)
        within += countAt(++level);
    return valueOf(static_cast<int>(level));
}

QList<QRgb> Heat::levelColours(ColourMap colourMap, double limit, double opacity) const {
    const QList<QRgb> &ramp = coloursOf(isSigned ? ColourMap::Diverging : colourMap);
    QList<QRgb> colours;
    for (int level = 0; level < 256; ++level) {
        const double ratio = limit > 0 ? valueOf(level) / limit : 0;
        const double share = std::isfinite(ratio) ? std::clamp(ratio, -1.0, 1.0) : 0;
        const QRgb colour = ramp[qRound(255 * (isSigned ? (share + 1) / 2 : std::abs(share)))];
        // Short of full opacity, the image shows through most where there is least to see.
        const int alpha = qRound(255 * std::pow(opacity, 2 - 1.75 * std::abs(share)));
        colours.append(qPremultiply(qRgba(qRed(colour), qGreen(colour), qBlue(colour), alpha)));
    }
    return colours;
}

Heat gradientHeat(const Array<float> &gradient, bool isSigned) {
    float top = 0;
    for (const float value : gradient.elements())
        top = std::max(top, std::abs(value));
    const auto stronger = [](float a, float b) { return std::abs(a) >= std::abs(b) ? a : b; };
    const Array<uint8_t> levels = perPixel(gradient, [&](float red, float green, float blue) {
        const float root = top > 0 ? std::cbrt(stronger(stronger(red, green), blue) / top) : 0;
        return toLevel(isSigned ? 128 + 127 * root : 255 * std::abs(root));
    });
    return {{levels, 1, top, 3}, isSigned ? Pooling::FarthestFromMiddle : Pooling::Largest, isSigned};
}

Heat signedPerturbationHeat(const Array<float> &delta, double eps) {
    const auto scale = static_cast<float>(eps > 0 ? 127 / (3 * eps) : 0);
    const auto levelOf = [&](float red, float green, float blue) {
        return toLevel(128 + scale * (red + green + blue));
    };
    return {{perPixel(delta, levelOf), 1, eps}, Pooling::Mean, true};
}

Heat perturbationHeat(const Array<float> &delta, double eps, int cellPixels) {
    const Shape &shape = delta.shape();
    const int64_t cell = cellPixels;
    const Shape cells{shape[0], (shape[2] + cell - 1) / cell, (shape[3] + cell - 1) / cell};
    const auto meanIn = [&](int64_t plane, int64_t row, int64_t column) {
        const int64_t down = std::min(cell, shape[2] - row * cell);
        const int64_t across = std::min(cell, shape[3] - column * cell);
        const float *first = delta.data() + (plane * shape[2] + row * cell) * shape[3] + column * cell;
        float sum = 0;
        for (int64_t line = 0; line < down; ++line, first += shape[3])
            sum = std::accumulate(first, first + across, sum);
        return std::abs(sum) / static_cast<float>(down * across);
    };
    const auto scale = static_cast<float>(eps > 0 ? 255 / (3 * eps) : 0);
    std::vector<uint8_t> levels;
    for (int64_t red = 0; red < 3 * shape[0]; red += 3) {
        for (int64_t row = 0; row < cells[1]; ++row) {
            for (int64_t column = 0; column < cells[2]; ++column)
                levels.push_back(toLevel(
                    scale * (meanIn(red, row, column) + meanIn(red + 1, row, column) + meanIn(red + 2, row, column))));
        }
    }
    return {{{cells, std::move(levels)}, cellPixels, eps}, Pooling::Mean};
}

Array<uint8_t> amplifiedPixels(const Array<float> &delta, double gain) {
    const Shape &shape = delta.shape();
    const int64_t area = shape[2] * shape[3];
    const auto scale = static_cast<float>(255 * gain);
    std::vector<uint8_t> pixels(delta.elements().size());
    for (int64_t plane = 0; plane < 3 * shape[0]; ++plane) {
        const float *changes = delta.data() + plane * area;
        uint8_t *channel = pixels.data() + plane / 3 * 3 * area + plane % 3;
        for (int64_t pixel = 0; pixel < area; ++pixel)
            channel[3 * pixel] = toLevel(128 + scale * changes[pixel]);
    }
    return {{shape[0], shape[2], shape[3], 3}, std::move(pixels)};
}

} // namespace blindspot
