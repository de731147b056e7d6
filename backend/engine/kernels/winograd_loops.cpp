#include "engine/kernels/winograd_loops.h"

#include "engine/kernels/cpu_loops.h"

#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/CPUBlas.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/zeros.h>

namespace blindspot::winograd {
namespace {

constexpr int64_t Lanes = 32; ///< Channels that are transformed together, and outputs of one product.
constexpr int64_t TileSide = 4;
constexpr int64_t Span = 6; ///< The side of the patch that a tile reads.
constexpr int64_t FewestChannels = 64;
constexpr int64_t FewestTiles = 12;
constexpr int64_t MostTilesInBlock = 96;
constexpr int64_t Stagger = 16; ///< Keeps the 36 matrices from falling on the same cache sets.

// The points are 0, ±Near, ±Far and infinity. These lose fewer digits than the textbook's ±1 and ±2.
template <class T> constexpr T Near = 0.625;
template <class T> constexpr T Far = 1.5;

/// How the work is cut into tasks: blocks of tiles, and shares of the output channels where blocks are too few.
struct Tiling {
    Tiling(const Shape &inputSizes, int64_t outputChannels, const Shape &padding)
        : channels(inputSizes[1]), height(inputSizes[2]), width(inputSizes[3]), top(padding[0]), left(padding[1]),
          outputs(outputChannels), outputHeight(height + 2 * top - 2), outputWidth(width + 2 * left - 2),
          tileRows(at::ceil_div<int64_t>(outputHeight, TileSide)),
          tileColumns(at::ceil_div<int64_t>(outputWidth, TileSide)), tiles(inputSizes[0] * tileRows * tileColumns),
          threads(at::get_num_threads()), blocks(std::max<int64_t>(at::ceil_div<int64_t>(tiles, MostTilesInBlock), 1)) {
        if (blocks >= threads)
            blocks = at::ceil_div<int64_t>(blocks, threads) * threads;
        shares = std::clamp<int64_t>(threads / blocks, 1, outputs / Lanes);
        threads = std::min(threads, blocks * shares);
        patchStride = at::ceil_div<int64_t>(tiles, blocks) * channels + Stagger;
        filterStride = channels * Lanes + Stagger;
        productStride = at::ceil_div<int64_t>(tiles, blocks) * Lanes + Stagger;
    }

    struct Corner {
        int64_t image, row, column;
    };
    Corner corner(int64_t tile) const {
        return {tile / (tileRows * tileColumns), tile / tileColumns % tileRows * TileSide,
                tile % tileColumns * TileSide};
    }
    int64_t scratchOfThread() const { return Span * Span * (patchStride + productStride) + Span * filterStride; }

    int64_t channels, height, width, top, left;
    int64_t outputs, outputHeight, outputWidth;
    int64_t tileRows, tileColumns, tiles;
    int64_t threads, blocks, shares = 1;
    int64_t patchStride = 0, filterStride = 0, productStride = 0;
};

/// Six pixels of a line, `step` apart, to the six points.
template <class T> void spreadLine(const T *from, int64_t step, T *to, int64_t toStep) {
    constexpr T near2 = Near<T> * Near<T>;
    constexpr T far2 = Far<T> * Far<T>;
#pragma omp simd
    for (int64_t lane = 0; lane < Lanes; ++lane) {
        const T d0 = from[lane];
        const T d1 = from[step + lane];
        const T d2 = from[2 * step + lane];
        const T d3 = from[3 * step + lane];
        const T d4 = from[4 * step + lane];
        const T d5 = from[5 * step + lane];
        to[lane] = near2 * far2 * d0 - (near2 + far2) * d2 + d4;
        to[toStep + lane] = (d4 - far2 * d2) + Near<T> * (d3 - far2 * d1);
        to[2 * toStep + lane] = (d4 - far2 * d2) - Near<T> * (d3 - far2 * d1);
        to[3 * toStep + lane] = (d4 - near2 * d2) + Far<T> * (d3 - near2 * d1);
        to[4 * toStep + lane] = (d4 - near2 * d2) - Far<T> * (d3 - near2 * d1);
        to[5 * toStep + lane] = near2 * far2 * d1 - (near2 + far2) * d3 + d5;
    }
}

/// The six points back to four pixels of a line.
template <class T> void gatherLine(const T *from, int64_t step, T *to, int64_t toStep) {
#pragma omp simd
    for (int64_t lane = 0; lane < Lanes; ++lane) {
        const T nearSum = from[step + lane] + from[2 * step + lane];
        const T nearGap = from[step + lane] - from[2 * step + lane];
        const T farSum = from[3 * step + lane] + from[4 * step + lane];
        const T farGap = from[3 * step + lane] - from[4 * step + lane];
        to[lane] = from[lane] + nearSum + farSum;
        to[toStep + lane] = Near<T> * nearGap + Far<T> * farGap;
        to[2 * toStep + lane] = Near<T> * Near<T> * nearSum + Far<T> * Far<T> * farSum;
        to[3 * toStep + lane] =
            Near<T> * Near<T> * Near<T> * nearGap + Far<T> * Far<T> * Far<T> * farGap + from[5 * step + lane];
    }
}

/// For each point, what it takes of a filter's three taps.
template <class T> constexpr std::array<std::array<T, 3>, Span> tapWeights() {
    constexpr double near = Near<double>;
    constexpr double far = Far<double>;
    const auto at = [](double point, double other) {
        const double scale = 1 / (2 * point * point * (point * point - other * other));
        return std::array{T(scale), T(scale * point), T(scale * point * point)};
    };
    return {{{T(1 / (near * near * far * far)), 0, 0},
             at(near, far),
             at(-near, far),
             at(far, near),
             at(-far, near),
             {0, 0, 1}}};
}

template <class T> using Square = std::array<T, Span * Span * Lanes>;

/// Copies a patch that reaches over the image's edge, with zeros for what is outside.
template <class T>
void copyPadded(const Tiling &tiling, const T *image, int64_t row, int64_t column, Square<T> &padded) {
    for (int64_t y = row; y < row + Span; ++y) {
        for (int64_t x = column; x < column + Span; ++x) {
            T *to = padded.data() + ((y - row) * Span + x - column) * Lanes;
            if (y >= 0 && y < tiling.height && x >= 0 && x < tiling.width)
                std::memcpy(to, image + (y * tiling.width + x) * tiling.channels, Lanes * sizeof(T));
            else
                std::memset(to, 0, Lanes * sizeof(T));
        }
    }
}

/// Writes `patches` as [36][tile][channel].
template <class T>
BLINDSPOT_FOR_EACH_ISA void transformPatches(const Tiling &tiling, const T *input, int64_t firstTile, int64_t count,
                                             T *patches) {
    alignas(64) Square<T> padded;
    alignas(64) Square<T> halfway;
    for (int64_t tile = 0; tile < count; ++tile) {
        const Tiling::Corner corner = tiling.corner(firstTile + tile);
        const int64_t row = corner.row - tiling.top;
        const int64_t column = corner.column - tiling.left;
        const bool isInside = row >= 0 && column >= 0 && row + Span <= tiling.height && column + Span <= tiling.width;
        const int64_t across = isInside ? tiling.channels : Lanes;
        const int64_t down = across * (isInside ? tiling.width : Span);
        for (int64_t channel = 0; channel < tiling.channels; channel += Lanes) {
            const T *image = input + corner.image * tiling.height * tiling.width * tiling.channels + channel;
            if (!isInside)
                copyPadded(tiling, image, row, column, padded);
            const T *patch = isInside ? image + row * down + column * across : padded.data();
            for (int64_t y = 0; y < Span; ++y)
                spreadLine(patch + y * down, across, halfway.data() + y * Span * Lanes, Lanes);
            for (int64_t x = 0; x < Span; ++x)
                spreadLine(halfway.data() + x * Lanes, Span * Lanes,
                           patches + x * tiling.patchStride + tile * tiling.channels + channel,
                           Span * tiling.patchStride);
        }
    }
}

/// Writes one row of the 6x6 filters, as [6][channel][lane]. A row at a time stays in the cache.
template <class T>
BLINDSPOT_FOR_EACH_ISA void transformFilterRow(const Tiling &tiling, const T *taps, int64_t row, T *filters) {
    constexpr auto weights = tapWeights<T>();
    const T upper = weights[static_cast<size_t>(row)][0];
    const T middle = weights[static_cast<size_t>(row)][1];
    const T lower = weights[static_cast<size_t>(row)][2];
    const int64_t step = tiling.filterStride;
    for (int64_t channel = 0; channel < tiling.channels; ++channel, taps += 9 * Lanes, filters += Lanes) {
#pragma omp simd
        for (int64_t lane = 0; lane < Lanes; ++lane) {
            const T g0 = upper * taps[lane] + middle * taps[3 * Lanes + lane] + lower * taps[6 * Lanes + lane];
            const T g1 = upper * taps[Lanes + lane] + middle * taps[4 * Lanes + lane] + lower * taps[7 * Lanes + lane];
            const T g2 =
                upper * taps[2 * Lanes + lane] + middle * taps[5 * Lanes + lane] + lower * taps[8 * Lanes + lane];
            const T nearEven = weights[1][0] * g0 + weights[1][2] * g2;
            const T farEven = weights[3][0] * g0 + weights[3][2] * g2;
            filters[lane] = weights[0][0] * g0;
            filters[step + lane] = nearEven + weights[1][1] * g1;
            filters[2 * step + lane] = nearEven - weights[1][1] * g1;
            filters[3 * step + lane] = farEven + weights[3][1] * g1;
            filters[4 * step + lane] = farEven - weights[3][1] * g1;
            filters[5 * step + lane] = g2;
        }
    }
}

/// Reads `products` as [36][tile][lane].
template <class T>
BLINDSPOT_FOR_EACH_ISA void writeTiles(const Tiling &tiling, const T *products, int64_t firstTile, int64_t count,
                                       const T *bias, T *output) {
    alignas(64) Square<T> halfway;
    alignas(64) std::array<T, TileSide * Lanes> line;
    for (int64_t tile = 0; tile < count; ++tile) {
        const Tiling::Corner corner = tiling.corner(firstTile + tile);
        for (int64_t x = 0; x < Span; ++x)
            gatherLine(products + x * tiling.productStride + tile * Lanes, Span * tiling.productStride,
                       halfway.data() + x * Lanes, Span * Lanes);
        for (int64_t y = 0; y < std::min(TileSide, tiling.outputHeight - corner.row); ++y) {
            gatherLine(halfway.data() + y * Span * Lanes, Lanes, line.data(), Lanes);
            const int64_t pixel =
                (corner.image * tiling.outputHeight + corner.row + y) * tiling.outputWidth + corner.column;
            for (int64_t x = 0; x < std::min(TileSide, tiling.outputWidth - corner.column); ++x) {
                const T *from = line.data() + x * Lanes;
                T *to = output + (pixel + x) * tiling.outputs;
                const T *base = bias == nullptr ? to : bias;
#pragma omp simd
                for (int64_t lane = 0; lane < Lanes; ++lane)
                    to[lane] = base[lane] + from[lane];
            }
        }
    }
}

void multiply(int64_t tiles, int64_t channels, float *patches, float *filters, float *products) {
    at::native::cpublas::brgemm(tiles, Lanes, channels, channels, Lanes, Lanes, /*add_C=*/false, patches, filters,
                                products, /*is_vnni=*/false);
}

void multiply(int64_t tiles, int64_t channels, double *patches, double *filters, double *products) {
    at::Tensor result = at::from_blob(products, {tiles, Lanes}, at::kDouble);
    at::mm_out(result, at::from_blob(patches, {tiles, channels}, at::kDouble),
               at::from_blob(filters, {channels, Lanes}, at::kDouble));
}

template <class T> struct Operands {
    const T *input;
    const T *taps;
    const T *bias; ///< If null, the result is added to the output.
    T *output;
};

template <class T> void runTask(const Tiling &tiling, const Operands<T> &operands, int64_t task, T *scratch) {
    T *patches = scratch;
    T *products = patches + Span * Span * tiling.patchStride;
    T *filters = products + Span * Span * tiling.productStride;
    const int64_t block = task / tiling.shares;
    const int64_t share = task % tiling.shares;
    const int64_t firstTile = block * tiling.tiles / tiling.blocks;
    const int64_t count = (block + 1) * tiling.tiles / tiling.blocks - firstTile;
    transformPatches(tiling, operands.input, firstTile, count, patches);
    for (int64_t first = share * Lanes; first < tiling.outputs; first += tiling.shares * Lanes) {
        for (int64_t point = 0; point < Span * Span; ++point) {
            if (point % Span == 0)
                transformFilterRow(tiling, operands.taps + first * tiling.channels * 9, point / Span, filters);
            multiply(count, tiling.channels, patches + point * tiling.patchStride,
                     filters + point % Span * tiling.filterStride, products + point * tiling.productStride);
        }
        writeTiles(tiling, products, firstTile, count, operands.bias == nullptr ? nullptr : operands.bias + first,
                   operands.output + first);
    }
}

void runTasks(const Tiling &tiling, const at::Tensor &input, const at::Tensor &packed, const at::Tensor &bias,
              const at::Tensor &output) {
    const at::Tensor pixels = input.contiguous(at::MemoryFormat::ChannelsLast);
    const at::Tensor scratch = at::empty({tiling.threads, tiling.scratchOfThread()}, input.options());
    withFloatOrDouble(input.scalar_type(), [&]<class T>(T) {
        const Operands<T> operands{pixels.const_data_ptr<T>(), packed.const_data_ptr<T>(),
                                   bias.defined() ? bias.const_data_ptr<T>() : nullptr, output.data_ptr<T>()};
        forEachTask(tiling.blocks * tiling.shares, [&](int64_t task, int64_t thread) {
            runTask(tiling, operands, task, scratch.data_ptr<T>() + thread * tiling.scratchOfThread());
        });
    });
}

} // namespace

bool suits(const Shape &weightSizes, at::ScalarType type, const Convolution &settings, const Shape &inputSizes) {
    const auto isWide = [](int64_t channels) { return channels >= FewestChannels && channels % Lanes == 0; };
    return isFloatOrDouble(type) && weightSizes[2] == 3 && weightSizes[3] == 3 && settings.stride == Shape{1, 1} &&
           settings.dilation == Shape{1, 1} && settings.groups == 1 && isWide(weightSizes[0]) &&
           isWide(weightSizes[1]) && Tiling(inputSizes, weightSizes[0], settings.padding).tiles >= FewestTiles;
}

at::Tensor pack(const at::Tensor &weight) {
    return weight.unflatten(0, {-1, Lanes}).permute({0, 2, 3, 4, 1}).contiguous();
}

at::Tensor unpack(const at::Tensor &packed) { return packed.permute({0, 4, 1, 2, 3}).flatten(0, 1); }

at::Tensor convolve(const at::Tensor &input, const at::Tensor &packed, const at::Tensor &bias, const Shape &padding) {
    const Tiling tiling(input.sizes().vec(), packed.size(0) * Lanes, padding);
    at::Tensor output = at::empty({input.size(0), tiling.outputs, tiling.outputHeight, tiling.outputWidth},
                                  input.options(), at::MemoryFormat::ChannelsLast);
    runTasks(tiling, input, packed, bias.defined() ? bias.contiguous() : at::zeros({tiling.outputs}, input.options()),
             output);
    return output;
}

void convolveAndAdd(const at::Tensor &input, const at::Tensor &packed, const Shape &padding, const at::Tensor &sum) {
    runTasks(Tiling(input.sizes().vec(), sum.size(1), padding), input, packed, {}, sum);
}

int64_t scratchElements(int64_t outputChannels, const Shape &inputSizes, const Shape &padding) {
    const Tiling tiling(inputSizes, outputChannels, padding);
    return tiling.threads * tiling.scratchOfThread();
}

} // namespace blindspot::winograd
