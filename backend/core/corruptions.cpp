#include "core/corruptions.h"

#include "core/numpy_random.h"

#include <algorithm>
#include <bit>
#include <numbers>

namespace blindspot {
namespace {

/// [height, width, channels], from 0 to 1.
struct Raster {
    int64_t height = 0;
    int64_t width = 0;
    int64_t channels = 1;
    std::vector<float> values = std::vector<float>(static_cast<size_t>(height * width * channels));

    float *at(int64_t row, int64_t column = 0) { return values.data() + (row * width + column) * channels; }
    const float *at(int64_t row, int64_t column = 0) const { return values.data() + (row * width + column) * channels; }
};

template <class T> T bySeverity(Severity severity, T easy, T moderate, T hard) {
    return std::array{easy, moderate, hard}.at(static_cast<size_t>(severity));
}

void quantise(Raster &image, Severity severity) {
    const auto step = static_cast<float>(bySeverity(severity, 16, 32, 64));
    for (float &value : image.values)
        value = std::floor(std::round(value * 255) / step) * step / 255;
}

/// By inversion, which is quick for the few photons of a dark image.
int drawPoisson(double mean, NumpyRandom &random) {
    int count = 0;
    double chance = std::exp(-mean);
    double left = random.uniform() - chance;
    while (left > 0 && chance > 0) {
        chance *= mean / ++count;
        left -= chance;
    }
    return count;
}

void darken(Raster &image, Severity severity, NumpyRandom &random) {
    const double gain = bySeverity(severity, 0.4, 0.3, 0.2);
    const double photons = bySeverity(severity, 120, 50, 30);
    const double deviation = bySeverity(severity, 0.018, 0.026, 0.038);
    const auto [least, most] = std::ranges::minmax(image.values);
    for (float &value : image.values) {
        const double share = most > least ? (value - least) / (most - least) : 0;
        const double seen = std::min(drawPoisson(photons * gain * share * share, random) / photons, 1.0);
        value = static_cast<float>(random.normal(seen, deviation));
    }
}

/// Raises HSV's value, which keeps the colours' ratios.
void brighten(Raster &image, Severity severity) {
    const float more = bySeverity(severity, 0.2F, 0.4F, 0.5F);
    for (auto colour = image.values.begin(); colour != image.values.end(); colour += 3) {
        const float before = *std::max_element(colour, colour + 3);
        const float after = std::min(before + more, 1.0F);
        std::transform(colour, colour + 3, colour,
                       [&](float own) { return before > 0 ? own / before * after : after; });
    }
}

struct Blur {
    int radius;
    double sigma;
};

/// One-sided, with the edges repeated. Taps that reach past the whole image are left out.
Raster blurred(const Raster &image, Blur blur, double degrees) {
    std::vector<double> weights;
    for (int tap = 0; tap <= 2 * blur.radius; ++tap)
        weights.push_back(std::exp(-tap * tap / (2 * blur.sigma * blur.sigma)));
    const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
    const double angle = degrees * std::numbers::pi / 180;
    Raster out{image.height, image.width, image.channels};
    for (int tap = 0; tap <= 2 * blur.radius; ++tap) {
        const auto across = static_cast<int64_t>(std::ceil(tap * std::cos(angle) - 0.5));
        const auto down = static_cast<int64_t>(std::ceil(tap * std::sin(angle) - 0.5));
        if (std::abs(across) >= image.width || std::abs(down) >= image.height)
            break;
        const auto add = [weight = static_cast<float>(weights[static_cast<size_t>(tap)] / sum)](float to, float more) {
            return to + weight * more;
        };
        const int64_t first = std::max<int64_t>(-across, 0);
        const int64_t end = image.width - std::max<int64_t>(across, 0);
        for (int64_t row = 0; row < image.height; ++row) {
            const int64_t from = std::clamp<int64_t>(row + down, 0, image.height - 1);
            std::transform(out.at(row, first), out.at(row, end), image.at(from, first + across), out.at(row, first),
                           add);
            for (int64_t beyond = 0; beyond < std::abs(across); ++beyond) {
                float *place = out.at(row, across < 0 ? beyond : end + beyond);
                std::transform(place, place + image.channels, image.at(from, across < 0 ? 0 : image.width - 1), place,
                               add);
            }
        }
    }
    return out;
}

/// Diamond-square on a torus whose side is a power of two, from 0 to 1.
Raster plasma(int64_t side, double decay, NumpyRandom &random) {
    Raster map{side, side};
    const auto cell = [&](int64_t row, int64_t column) -> float & {
        return *map.at((row + side) % side, (column + side) % side);
    };
    double roughness = 100;
    for (int64_t half = side / 2; half > 0; half /= 2) {
        // Each new cell is the mean of four: the one at this offset, and that turned by right angles.
        const auto fill = [&](int64_t top, int64_t left, int64_t down, int64_t across) {
            for (int64_t row = top; row < side; row += 2 * half) {
                for (int64_t column = left; column < side; column += 2 * half)
                    cell(row, column) = (cell(row + down, column + across) + cell(row - down, column - across) +
                                         cell(row + across, column - down) + cell(row - across, column + down)) /
                                            4 +
                                        static_cast<float>(roughness * random.uniform(-roughness, roughness));
            }
        };
        fill(half, half, half, half);
        fill(0, half, half, 0);
        fill(half, 0, half, 0);
        roughness /= decay;
    }
    const auto [least, most] = std::ranges::minmax(map.values);
    for (float &value : map.values)
        value = most > least ? (value - least) / (most - least) : 0;
    return map;
}

void addFog(Raster &image, Severity severity, NumpyRandom &random) {
    const float thickness = bySeverity(severity, 2.0F, 2.5F, 3.0F);
    const auto side = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max(image.height, image.width))));
    const Raster fog = plasma(side, bySeverity(severity, 2.0, 1.5, 1.4), random);
    const float most = std::ranges::max(image.values);
    for (int64_t row = 0; row < image.height; ++row) {
        for (int64_t place = 0; place < 3 * image.width; ++place)
            image.at(row)[place] =
                (image.at(row)[place] + thickness * *fog.at(row, place / 3)) * most / (most + thickness);
    }
}

/// Its middle, enlarged bilinearly to at least its own size, with the corners kept.
Raster enlarged(const Raster &plane, int64_t zoom) {
    const int64_t rows = (plane.height + zoom - 1) / zoom;
    const int64_t columns = (plane.width + zoom - 1) / zoom;
    const auto source = [zoom](int64_t place, int64_t count, int64_t whole) {
        const double exact = static_cast<double>(place * (count - 1)) / static_cast<double>(count * zoom - 1);
        const auto before = static_cast<int64_t>(exact);
        const int64_t start = (whole - count) / 2;
        return std::tuple(start + before, start + std::min(before + 1, count - 1),
                          static_cast<float>(exact - static_cast<double>(before)));
    };
    Raster out{rows * zoom, columns * zoom};
    for (int64_t row = 0; row < out.height; ++row) {
        const auto [upper, lower, down] = source(row, rows, plane.height);
        for (int64_t column = 0; column < out.width; ++column) {
            const auto [left, right, across] = source(column, columns, plane.width);
            *out.at(row, column) = std::lerp(std::lerp(*plane.at(upper, left), *plane.at(upper, right), across),
                                             std::lerp(*plane.at(lower, left), *plane.at(lower, right), across), down);
        }
    }
    return out;
}

void addSnow(Raster &image, Severity severity, NumpyRandom &random) {
    Raster flakes{image.height, image.width};
    const double mean = bySeverity(severity, 0.1, 0.2, 0.55);
    std::ranges::generate(flakes.values, [&] { return static_cast<float>(random.normal(mean, 0.3)); });
    flakes = enlarged(flakes, bySeverity(severity, 3, 2, 4));
    const float cut = bySeverity(severity, 0.5F, 0.5F, 0.9F);
    for (float &value : flakes.values)
        value = value < cut ? 0 : std::min(value, 1.0F);
    flakes = blurred(flakes, bySeverity<Blur>(severity, {10, 4}, {12, 4}, {12, 8}), random.uniform(-135, -45));
    const auto flake = [&](int64_t row, int64_t column) { return std::nearbyint(*flakes.at(row, column) * 255) / 255; };
    const float kept = bySeverity(severity, 0.8F, 0.7F, 0.7F);
    for (int64_t row = 0; row < image.height; ++row) {
        for (int64_t column = 0; column < image.width; ++column) {
            float *colour = image.at(row, column);
            // RoboBEV takes its BGR images for RGB here.
            const float haze = 1.5F * (0.114F * colour[0] + 0.587F * colour[1] + 0.299F * colour[2]) + 0.5F;
            const float snow = flake(row, column) + flake(image.height - 1 - row, image.width - 1 - column);
            std::transform(colour, colour + 3, colour,
                           [&](float own) { return kept * own + (1 - kept) * std::max(own, haze) + snow; });
        }
    }
}

/// Drawn with replacement, and once for all frames. `camera` counts in the order of the names.
bool hasCrashed(int64_t camera, size_t cameras, double share, int64_t seed) {
    NumpyRandom random(static_cast<uint32_t>(seed));
    const auto count = static_cast<double>(cameras);
    bool isDrawn = false;
    for (int64_t draw = 0; draw < std::max<int64_t>(std::llround(share * count), 1); ++draw)
        isDrawn = static_cast<int64_t>(random.uniform(0, count)) == camera || isDrawn;
    return isDrawn;
}

void corrupt(Raster &image, const Frame &frame, size_t view, CorruptionLevel level, CorruptionSeed seed) {
    // By name, so that models with their cameras in other orders meet the same frames.
    const int64_t camera =
        std::ranges::count_if(frame.cameras, [&](const std::string &name) { return name < frame.cameras[view]; });
    NumpyRandom random(static_cast<uint32_t>(static_cast<uint64_t>(seed.seed) * 1000003 +
                                             static_cast<uint64_t>(int64_t{seed.frame} * 1009 + camera)));
    const Severity severity = level.severity;
    const double lostShare = bySeverity(severity, 2, 4, 5) / 6.0;
    switch (level.kind) {
    case Corruption::CameraCrash:
    case Corruption::FrameLost:
        if (level.kind == Corruption::FrameLost ? random.uniform() < lostShare
                                                : hasCrashed(camera, frame.cameras.size(), lostShare, seed.seed))
            std::ranges::fill(image.values, 0);
        break;
    case Corruption::Quantisation:
        quantise(image, severity);
        break;
    case Corruption::Dark:
        darken(image, severity, random);
        break;
    case Corruption::Bright:
        brighten(image, severity);
        break;
    case Corruption::MotionBlur:
        image = blurred(image, bySeverity<Blur>(severity, {15, 5}, {15, 12}, {20, 15}), random.uniform(-45, 45));
        break;
    case Corruption::Fog:
        addFog(image, severity, random);
        break;
    case Corruption::Snow:
        addSnow(image, severity, random);
        break;
    case Corruption::None:
        break;
    }
}

} // namespace

Array<uint8_t> corruptedView(const Frame &frame, size_t view, CorruptionLevel level, CorruptionSeed seed) {
    const Extent size = frame.sizeOf(view);
    const Array<uint8_t> clean = frame.pixels.slice(view);
    const int64_t stride = int64_t{3} * frame.width();
    Raster image{size.height, size.width, 3};
    for (int64_t row = 0; row < size.height; ++row)
        std::transform(clean.data() + row * stride, clean.data() + row * stride + 3 * size.width, image.at(row),
                       [](uint8_t own) { return static_cast<float>(own) / 255; });
    corrupt(image, frame, view, level, seed);
    // Cut off, as the benchmark's are, but a whole level must not be lost to float32's rounding.
    const auto toLevel = [](float value) { return static_cast<uint8_t>(std::clamp(value, 0.0F, 1.0F) * 255 + 1e-4F); };
    std::vector<uint8_t> levels(clean.elements().size());
    for (int64_t row = 0; row < size.height; ++row)
        std::transform(image.at(row), image.at(row + 1), levels.begin() + row * stride, toLevel);
    return {clean.shape(), std::move(levels)};
}

} // namespace blindspot
