#include "engine/kernels/depthwise_loops.h"

#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/product_loops.h"

#include <algorithm>

namespace blindspot::depthwise {
namespace {

using product::Lanes;

constexpr int64_t ColumnsAtOnce = 6;
/// Of a row of a stretch. The rows that a filter reads then stay in the second cache until they have been used up.
constexpr int64_t MostStretchElements = 4608;

/// A filter's tap along one axis, and the place that it reads.
struct Tap {
    int64_t index;
    int64_t source;
};
using Taps = std::vector<Tap>;

/// Columns of the result, `step` apart, that have the same taps. Their sources are `sourceStep` apart.
struct Stretch {
    int64_t first;
    int64_t count;
    Taps taps;
};

struct Walk {
    std::vector<Taps> rows;
    std::vector<Stretch> stretches;
    int64_t step, sourceStep;
    int64_t channels, sourceColumns, filterColumns;
};

/// For each place of the result, the taps that fall inside the source.
std::vector<Taps> tapsAlong(size_t axis, const Convolution &settings, bool isBackward, int64_t taps, int64_t sources,
                            int64_t places) {
    std::vector<Taps> all(static_cast<size_t>(places));
    const int64_t stride = settings.stride[axis];
    for (int64_t place = 0; place < places; ++place) {
        for (int64_t tap = 0; tap < taps; ++tap) {
            const int64_t offset = tap * settings.dilation[axis] - settings.padding[axis];
            const int64_t source = isBackward ? (place - offset) / stride : place * stride + offset;
            if (source >= 0 && source < sources && (!isBackward || source * stride + offset == place))
                all[static_cast<size_t>(place)].push_back({tap, source});
        }
    }
    return all;
}

std::vector<Stretch> stretchesOf(const std::vector<Taps> &columns, int64_t step, int64_t channels) {
    const int64_t longest = std::max<int64_t>(MostStretchElements / channels / ColumnsAtOnce, 2) * ColumnsAtOnce;
    std::vector<Stretch> stretches;
    for (int64_t phase = 0; phase < step; ++phase) {
        for (int64_t column = phase; column < std::ssize(columns); column += step) {
            const Taps &taps = columns[static_cast<size_t>(column)];
            if (column > phase && stretches.back().count < longest &&
                std::ranges::equal(taps, stretches.back().taps, {}, &Tap::index, &Tap::index))
                ++stretches.back().count;
            else
                stretches.push_back({column, 1, taps});
        }
    }
    return stretches;
}

/// Pointers at one channel of one image.
template <class T> struct Planes {
    const T *source;
    const T *filter;
    const T *start;
    int64_t startStep; ///< From one pixel to the next.
    T *result;
};

template <class T, size_t Columns, size_t Vectors>
void sumTaps(const Walk &walk, const Taps &rows, const Taps &columns, const Planes<T> &planes) {
    std::array<std::array<Vector<T>, Vectors>, Columns> sums{};
    const int64_t apart = walk.sourceStep * walk.channels;
    for (const Tap &row : rows) {
        const T *sourceRow = planes.source + row.source * walk.sourceColumns * walk.channels;
        const T *filterRow = planes.filter + row.index * walk.filterColumns * walk.channels;
        for (const Tap &column : columns) {
            const T *source = sourceRow + column.source * walk.channels;
            const T *filter = filterRow + column.index * walk.channels;
#pragma GCC unroll 6
            for (size_t place = 0; place < Columns; ++place, source += apart) {
#pragma GCC unroll 8
                for (size_t vector = 0; vector < Vectors; ++vector)
                    sums[place][vector].lanes += Vector<T>::at(filter + vector * Lanes<T>).lanes *
                                                 Vector<T>::at(source + vector * Lanes<T>).lanes;
            }
        }
    }
#pragma GCC unroll 6
    for (size_t place = 0; place < Columns; ++place) {
        const int64_t pixel = static_cast<int64_t>(place) * walk.step;
#pragma GCC unroll 8
        for (size_t vector = 0; vector < Vectors; ++vector) {
            Vector<T> sum = sums[place][vector];
            if (planes.start != nullptr)
                sum.lanes += Vector<T>::at(planes.start + pixel * planes.startStep + vector * Lanes<T>).lanes;
            sum.store(planes.result + pixel * walk.channels + vector * Lanes<T>);
        }
    }
}

/// Covers the channels from `channel` on with as many vectors at once as are left.
template <class T, size_t Columns, size_t Vectors>
void sumChannels(const Walk &walk, const Taps &rows, const Taps &columns, const Planes<T> &planes, int64_t channel) {
    for (constexpr auto width = static_cast<int64_t>(Vectors) * Lanes<T>; channel + width <= walk.channels;
         channel += width)
        sumTaps<T, Columns, Vectors>(walk, rows, columns,
                                     {planes.source + channel, planes.filter + channel,
                                      planes.start != nullptr ? planes.start + channel : nullptr, planes.startStep,
                                      planes.result + channel});
    if constexpr (Vectors > 1)
        sumChannels<T, Columns, Vectors / 2>(walk, rows, columns, planes, channel);
}

/// `row.start` and `row.result` are at the row's first pixel.
template <class T>
BLINDSPOT_FOR_EACH_ISA void sumRow(const Walk &walk, const Taps &rows, const Stretch &stretch, const Planes<T> row) {
    for (int64_t done = 0; done < stretch.count;) {
        const int64_t column = stretch.first + done * walk.step;
        const Planes<T> planes{row.source + done * walk.sourceStep * walk.channels, row.filter,
                               row.start != nullptr ? row.start + column * row.startStep : nullptr, row.startStep,
                               row.result + column * walk.channels};
        const bool isBlock = done + ColumnsAtOnce <= stretch.count;
        if (isBlock)
            sumChannels<T, ColumnsAtOnce, 2>(walk, rows, stretch.taps, planes, 0);
        else
            sumChannels<T, 1, 8>(walk, rows, stretch.taps, planes, 0);
        done += isBlock ? ColumnsAtOnce : 1;
    }
}

void walkOver(const at::Tensor &given, const at::Tensor &packed, const Convolution &settings, bool isBackward,
              const at::Tensor &start, const at::Tensor &result) {
    const at::Tensor source = given.contiguous(at::MemoryFormat::ChannelsLast);
    if (slide(source, packed, settings, isBackward, start, result))
        return;
    const int64_t step = isBackward ? settings.stride[1] : 1;
    const Walk walk{tapsAlong(0, settings, isBackward, packed.size(0), source.size(2), result.size(2)),
                    stretchesOf(tapsAlong(1, settings, isBackward, packed.size(1), source.size(3), result.size(3)),
                                step, source.size(1)),
                    step,
                    isBackward ? 1 : settings.stride[1],
                    source.size(1),
                    source.size(3),
                    packed.size(1)};
    const int64_t height = result.size(2);
    const int64_t startStep = start.is_same(result) ? walk.channels : 0;
    withFloatOrDouble(source.scalar_type(), [&]<class T>(T) {
        const Planes<T> all{source.const_data_ptr<T>(), packed.const_data_ptr<T>(),
                            start.defined() ? start.const_data_ptr<T>() : nullptr, startStep, result.data_ptr<T>()};
        at::parallel_for(0, result.size(0) * height, 1, [&](int64_t begin, int64_t end) {
            for (const Stretch &stretch : walk.stretches) {
                for (int64_t row = begin; row < end; ++row) {
                    const int64_t pixel = row * result.size(3);
                    sumRow<T>(walk, walk.rows[static_cast<size_t>(row % height)], stretch,
                              {all.source + row / height * (source.numel() / source.size(0)), all.filter,
                               all.start != nullptr ? all.start + pixel * startStep : nullptr, startStep,
                               all.result + pixel * walk.channels});
                }
            }
        });
    });
}

} // namespace

bool suits(const Shape &weightSizes, at::ScalarType type, const Convolution &settings) {
    return product::areFastest(type) && weightSizes[1] == 1 && weightSizes[0] == settings.groups &&
           settings.groups % Lanes<float> == 0;
}

at::Tensor pack(const at::Tensor &weight) { return weight.squeeze(1).permute({1, 2, 0}).contiguous(); }

at::Tensor unpack(const at::Tensor &packed) { return packed.permute({2, 0, 1}).unsqueeze(1); }

void convolve(const at::Tensor &input, const at::Tensor &packed, const Convolution &settings, const at::Tensor &start,
              const at::Tensor &result) {
    walkOver(input, packed, settings, /*isBackward=*/false, start, result);
}

void pullBack(const at::Tensor &outputGradient, const at::Tensor &packed, const Convolution &settings,
              const at::Tensor &start, const at::Tensor &result) {
    walkOver(outputGradient, packed, settings, /*isBackward=*/true, start, result);
}

} // namespace blindspot::depthwise
