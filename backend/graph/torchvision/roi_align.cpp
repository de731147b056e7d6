#include "graph/torchvision/operators.h"

#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/tensor.h>

#include <algorithm>
#include <cmath>
#include <map>

namespace blindspot::torchvision {
namespace {

constexpr double MostSamplesInBin = 1 << 20;

struct RoiAxis {
    int64_t pixels;
    int64_t bins;
};

struct RoiSampling {
    RoiAxis y;
    RoiAxis x;
    double scale;
    int64_t ratio;
    bool isAligned;
};

/// Along one axis, the pixels that a bin reads and their weights. A pixel's weight is the product of its two.
using BinShares = std::map<int64_t, double>;

/// For every bin of every box in turn, the pixels that it sums, as embedding_bag takes them.
struct BinList {
    std::vector<int64_t> pixels;
    std::vector<double> weights;
    std::vector<int64_t> starts;

    void add(int64_t firstPixel, int64_t width, const BinShares &rows, const BinShares &columns) {
        starts.push_back(std::ssize(pixels));
        for (const auto &[row, byRow] : rows) {
            for (const auto &[column, byColumn] : columns) {
                pixels.push_back(firstPixel + row * width + column);
                weights.push_back(byRow * byColumn);
            }
        }
    }
};

/// A sample up to one pixel outside the map reads the edge, and one further out reads zero.
void addRoiSample(BinShares &shares, double place, int64_t pixels, double weight) {
    if (const bool isNear = place >= -1 && place <= static_cast<double>(pixels); !isNear)
        return;
    place = std::clamp(place, 0.0, static_cast<double>(pixels - 1));
    const auto low = static_cast<int64_t>(place);
    const double beyond = place - static_cast<double>(low);
    shares[low] += weight * (1 - beyond);
    shares[std::min(low + 1, pixels - 1)] += weight * beyond;
}

/// Places are worked out in the boxes' own precision, since they decide how many samples there are and which count.
template <class T> std::vector<BinShares> sharesAlong(const RoiAxis &axis, T from, T to, const RoiSampling &sampling) {
    const T shift = sampling.isAligned ? T{0.5} : T{0};
    const T start = from * static_cast<T>(sampling.scale) - shift;
    const T extent = to * static_cast<T>(sampling.scale) - shift - start;
    const T binSize = (sampling.isAligned ? extent : std::max(extent, T{1})) / static_cast<T>(axis.bins);
    const T samples = sampling.ratio > 0 ? static_cast<T>(sampling.ratio) : std::ceil(binSize);
    TORCH_CHECK(std::isnan(samples) || samples <= MostSamplesInBin, "a box from ", from, " to ", to, " needs ", samples,
                " samples across each bin, which is too many");
    std::vector<BinShares> bins(static_cast<size_t>(axis.bins));
    for (int64_t bin = 0; BinShares &shares : bins) {
        const T binStart = start + static_cast<T>(bin++) * binSize;
        for (int64_t sample = 0; static_cast<T>(sample) < samples; ++sample)
            addRoiSample(shares, binStart + (static_cast<T>(sample) + T{0.5}) * binSize / samples, axis.pixels,
                         1 / static_cast<double>(samples));
    }
    return bins;
}

template <class T> BinList listBins(const at::Tensor &rois, int64_t images, const RoiSampling &sampling) {
    BinList list;
    for (int64_t index = 0; index < rois.size(0); ++index) {
        const T *roi = rois.const_data_ptr<T>() + 5 * index;
        TORCH_CHECK(roi[0] >= 0 && roi[0] < static_cast<T>(images), "box ", index, " is on image ", roi[0],
                    ", and there are ", images, " images");
        const int64_t firstPixel = static_cast<int64_t>(roi[0]) * sampling.y.pixels * sampling.x.pixels;
        const std::vector<BinShares> byColumn = sharesAlong(sampling.x, roi[1], roi[3], sampling);
        for (const BinShares &rows : sharesAlong(sampling.y, roi[2], roi[4], sampling)) {
            for (const BinShares &columns : byColumn)
                list.add(firstPixel, sampling.x.pixels, rows, columns);
        }
    }
    return list;
}

} // namespace

at::Tensor roiAlign(const at::Tensor &input, const at::Tensor &rois, double scale, int64_t rows, int64_t columns,
                    int64_t samplingRatio, bool isAligned) {
    TORCH_CHECK(input.dim() == 4 && rois.dim() == 2 && rois.size(1) == 5, "input is ", input.sizes(), " and rois ",
                rois.sizes(), ", where [N, C, H, W] and [K, 5] are needed");
    TORCH_CHECK(rows > 0 && columns > 0 && input.size(2) > 0 && input.size(3) > 0, "maps of ", input.sizes().slice(2),
                " cannot be pooled to [", rows, ", ", columns, "]");
    const int64_t channels = input.size(1);
    if (input.is_meta())
        return input.new_empty({rois.size(0), channels, rows, columns});
    if (rois.size(0) == 0) // Made from the input, so that a gradient of zeros reaches it.
        return input.flatten().narrow(0, 0, 0).reshape({0, channels, rows, columns}).clone();

    const RoiSampling sampling{{input.size(2), rows}, {input.size(3), columns}, scale, samplingRatio, isAligned};
    const at::Tensor boxes = rois.detach().cpu().contiguous();
    const BinList list = boxes.scalar_type() == at::kDouble ? listBins<double>(boxes, input.size(0), sampling)
                                                            : listBins<float>(boxes, input.size(0), sampling);
    const auto onDevice = [&](const auto &numbers, at::ScalarType type) {
        return at::tensor(numbers, type).to(input.device());
    };
    // embedding_bag sums weighted rows, forwards and backwards, without storing them.
    const at::Tensor pooled = std::get<0>(
        at::embedding_bag(input.permute({0, 2, 3, 1}).contiguous().flatten(0, 2), onDevice(list.pixels, at::kLong),
                          onDevice(list.starts, at::kLong), /*scale_grad_by_freq=*/false, /*mode=*/0, /*sparse=*/false,
                          onDevice(list.weights, input.scalar_type())));
    return pooled.view({rois.size(0), rows, columns, channels}).permute({0, 3, 1, 2}).contiguous();
}

} // namespace blindspot::torchvision
