#include "engine/kernels/gather_loops.h"

#include "engine/kernels/cpu_loops.h"

#include <ATen/Parallel.h>

#include <algorithm>
#include <span>
#include <utility>

namespace blindspot {
namespace {

constexpr int64_t RowsPerTask = 256;

struct LinkedPoints {
    std::span<const int64_t> sources;
    std::span<const int64_t> targets;
    int64_t channels;
};

std::span<const int64_t> checkedRowNumbers(const at::Tensor &indices, const at::Tensor &rows) {
    const std::span numbers(indices.const_data_ptr<int64_t>(), static_cast<size_t>(indices.numel()));
    const int64_t count = rows.size(0);
    const auto stray = std::ranges::find_if(numbers, [count](int64_t row) { return row < 0 || row >= count; });
    TORCH_CHECK_INDEX(stray == numbers.end(), "index ", *stray, " is out of range for ", count, " rows");
    return numbers;
}

LinkedPoints linkedPoints(const RowLinks &links, const at::Tensor &read, const at::Tensor &reached) {
    return {checkedRowNumbers(links.sources, read), checkedRowNumbers(links.targets, reached), read.size(1)};
}

/// Every task looks at all the points, and takes those whose targets are its own.
template <class T>
BLINDSPOT_FOR_EACH_ISA void addToTargets(const LinkedPoints points, int64_t begin, int64_t end, const T *weights,
                                         const T *rows, T *sums) {
    for (size_t point = 0; point < points.targets.size(); ++point) {
        if (points.targets[point] < begin || points.targets[point] >= end)
            continue;
        const T weight = weights[point];
        const T *row = rows + points.sources[point] * points.channels;
        T *sum = sums + points.targets[point] * points.channels;
#pragma omp simd
        for (int64_t channel = 0; channel < points.channels; ++channel)
            sum[channel] += weight * row[channel];
    }
}

template <class T>
BLINDSPOT_FOR_EACH_ISA void dotAtPoints(const LinkedPoints points, int64_t begin, int64_t end, const T *rows,
                                        const T *others, T *dots) {
    for (auto point = static_cast<size_t>(begin); std::cmp_less(point, end); ++point) {
        const T *row = rows + points.sources[point] * points.channels;
        const T *other = others + points.targets[point] * points.channels;
        T dot = 0;
#pragma omp simd reduction(+ : dot)
        for (int64_t channel = 0; channel < points.channels; ++channel)
            dot += row[channel] * other[channel];
        dots[point] = dot;
    }
}

} // namespace

void addLinkedRows(const RowLinks &links, const at::Tensor &weights, const at::Tensor &rows, const at::Tensor &sums) {
    const LinkedPoints points = linkedPoints(links, rows, sums);
    withFloatOrDouble(sums.scalar_type(), [&]<class T>(T) {
        at::parallel_for(0, sums.size(0), RowsPerTask, [&](int64_t begin, int64_t end) {
            addToTargets(points, begin, end, weights.const_data_ptr<T>(), rows.const_data_ptr<T>(), sums.data_ptr<T>());
        });
    });
}

at::Tensor dotLinkedRows(const RowLinks &links, const at::Tensor &rows, const at::Tensor &others) {
    const LinkedPoints points = linkedPoints(links, rows, others);
    const at::Tensor dots = rows.new_empty({links.sources.numel()});
    withFloatOrDouble(dots.scalar_type(), [&]<class T>(T) {
        at::parallel_for(0, dots.numel(), RowsPerTask, [&](int64_t begin, int64_t end) {
            dotAtPoints(points, begin, end, rows.const_data_ptr<T>(), others.const_data_ptr<T>(), dots.data_ptr<T>());
        });
    });
    return dots;
}

} // namespace blindspot
