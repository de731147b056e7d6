#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/depthwise_loops.h"
#include "engine/kernels/product_loops.h"

#include <ATen/ceil_div.h>

namespace blindspot::depthwise {
namespace {

using product::Lanes;

constexpr int64_t SlidColumns = 8; ///< Their sums, seven taps and a source fill AVX2's registers.
constexpr int64_t PatchColumns = 3 * SlidColumns;
constexpr int64_t PatchRows = 14;
constexpr int64_t ChannelsPerTask = 96;

/// A channels-last image.
template <class T> struct Image {
    Image(const at::Tensor &tensor, int64_t index)
        : data(tensor.data_ptr<T>() + index * (tensor.numel() / tensor.size(0))), channels(tensor.size(1)),
          height(tensor.size(2)), width(tensor.size(3)) {}

    T *at(int64_t row, int64_t column) const { return data + (row * width + column) * channels; }

    T *data;
    int64_t channels, height, width;
};

/// Works through an image a patch and a vector of channels at a time. It copies what the patch reads side by side,
/// padding included, since pixels that lie far apart share few places in the first cache.
template <class T, int64_t Side> struct Slider {
    static constexpr int64_t ReadColumns = PatchColumns + Side - 1;
    using Patch = std::array<T, (PatchRows + Side - 1) * ReadColumns * Lanes<T>>;
    using Taps = std::array<T, Side * Side * Lanes<T>>;

    void copyPatch(int64_t row, int64_t column, int64_t channel, Patch &patch) const {
        const int64_t rows = std::min(PatchRows, result.height - row) + Side - 1;
        const int64_t columns = std::min(PatchColumns, at::round_up(result.width - column, SlidColumns)) + Side - 1;
        for (int64_t y = row - top; y < row - top + rows; ++y) {
            T *to = patch.data() + (y - row + top) * ReadColumns * Lanes<T>;
            const int64_t end = y >= 0 && y < source.height ? source.width : 0;
            for (int64_t x = column - left; x < column - left + columns; ++x, to += Lanes<T>)
                (x >= 0 && x < end ? Vector<T>::at(source.at(y, x) + channel) : Vector<T>{}).store(to);
        }
    }

    /// Each source is read once, for all the sums that take it.
    static std::array<Vector<T>, SlidColumns> sumsAt(const T *read, const T *taps) {
        std::array<Vector<T>, SlidColumns> sums{};
#pragma GCC unroll 1
        for (int64_t row = 0; row < Side; ++row, read += ReadColumns * Lanes<T>, taps += Side * Lanes<T>) {
#pragma GCC unroll 14
            for (int64_t pixel = 0; pixel < SlidColumns + Side - 1; ++pixel) {
#pragma GCC unroll 7
                for (int64_t tap = 0; tap < Side; ++tap) {
                    if (pixel >= tap && pixel - tap < SlidColumns)
                        sums[static_cast<size_t>(pixel - tap)].lanes +=
                            Vector<T>::at(taps + tap * Lanes<T>).lanes * Vector<T>::at(read + pixel * Lanes<T>).lanes;
                }
            }
        }
        return sums;
    }

    /// Those that follow the last are the next pixel's first.
    void fetchLaterChannels(int64_t row, int64_t column, int64_t channel) const {
        const int64_t later = channel + 2 * Lanes<T>;
        const int64_t lowest = std::min(row + Side / 2, source.height - 1);
        for (int64_t place = column + channel / Lanes<T> % 2; place < column + SlidColumns; place += 2) {
            __builtin_prefetch(source.at(lowest, place + Side / 2) + later, 0, 2);
            __builtin_prefetch(result.at(row, place) + later, 0, 2);
        }
    }

    void sumPatch(int64_t row, int64_t column, int64_t channel) const {
        alignas(64) Patch patch;
        alignas(64) Taps taps;
        copyPatch(row, column, channel, patch);
        for (int64_t tap = 0; tap < Side * Side; ++tap)
            Vector<T>::at(filter + (isTurned ? Side * Side - 1 - tap : tap) * source.channels + channel)
                .store(taps.data() + tap * Lanes<T>);
        for (int64_t y = 0; y < std::min(PatchRows, result.height - row); ++y) {
            for (int64_t x = 0; x < std::min(PatchColumns, result.width - column); x += SlidColumns) {
                fetchLaterChannels(row + y, column + x, channel);
                auto sums = sumsAt(patch.data() + (y * ReadColumns + x) * Lanes<T>, taps.data());
                T *to = result.at(row + y, column + x) + channel;
#pragma GCC unroll 8
                for (int64_t place = 0; place < SlidColumns; ++place, to += result.channels) {
                    if (column + x + place >= result.width)
                        break;
                    Vector<T> &sum = sums[static_cast<size_t>(place)];
                    if (start != nullptr)
                        sum.lanes += Vector<T>::at(adds ? to : start + channel).lanes;
                    sum.store(to);
                }
            }
        }
    }

    Image<T> source, result;
    const T *filter;
    const T *start;
    bool adds, isTurned;
    int64_t top, left;
};

template <class T, int64_t Side>
BLINDSPOT_FOR_EACH_ISA void slideOverPatch(const Slider<T, Side> slider, int64_t row, int64_t column, int64_t first) {
    for (int64_t channel = first; channel < std::min(first + ChannelsPerTask, slider.source.channels);
         channel += Lanes<T>)
        slider.sumPatch(row, column, channel);
}

} // namespace

bool slide(const at::Tensor &source, const at::Tensor &packed, const Convolution &settings, bool isBackward,
           const at::Tensor &start, const at::Tensor &result) {
    const int64_t side = packed.size(0);
    if (settings.stride != Shape{1, 1} || settings.dilation != Shape{1, 1} || packed.size(1) != side ||
        (side != 5 && side != 7))
        return false;
    const auto padding = [&](size_t axis) {
        return isBackward ? side - 1 - settings.padding[axis] : settings.padding[axis];
    };
    const int64_t down = at::ceil_div(result.size(2), PatchRows);
    const int64_t across = at::ceil_div(result.size(3), PatchColumns);
    withFloatOrDouble(source.scalar_type(), [&]<class T>(T) {
        const int64_t patches = result.size(0) * down * across;
        forEachTask(patches * at::ceil_div(result.size(1), ChannelsPerTask), [&](int64_t task, int64_t /*thread*/) {
            const auto run = [&]<int64_t Side>(std::integral_constant<int64_t, Side>) {
                const int64_t image = task % patches / (down * across);
                slideOverPatch<T, Side>({{source, image},
                                         {result, image},
                                         packed.const_data_ptr<T>(),
                                         start.defined() ? start.const_data_ptr<T>() : nullptr,
                                         start.is_same(result),
                                         isBackward,
                                         padding(0),
                                         padding(1)},
                                        task / across % down * PatchRows, task % across * PatchColumns,
                                        task / patches * ChannelsPerTask);
            };
            if (side == 5)
                run(std::integral_constant<int64_t, 5>());
            else
                run(std::integral_constant<int64_t, 7>());
        });
    });
    return true;
}

} // namespace blindspot::depthwise
