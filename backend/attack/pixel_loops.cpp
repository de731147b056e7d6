#include "attack/pixel_loops.h"

#include "engine/gpu/cuda_module.h"
#include "engine/kernels/cpu_loops.h"

#include <ATen/Parallel.h>
#include <ATen/ops/tensor.h>

#include <atomic>

namespace blindspot {
namespace {

/// Calls `onRow(row, columns)` for each image row, then `onCell(first of columns, pixels across, pixels down)` for each
/// cell. `columns` has a number for each value of a row, and starts at zero for each row of cells.
template <class OnRow, class OnCell>
void byRowsOfCells(const at::Tensor &image, const at::Tensor &cells, int64_t cellPixels, const OnRow &onRow,
                   const OnCell &onCell) {
    const int64_t height = image.size(2);
    const int64_t width = image.size(3);
    const int64_t cellColumns = cells.size(1);
    auto *levels = cells.data_ptr<float>();
    at::parallel_for(0, cells.size(0), 16, [&](int64_t begin, int64_t end) {
        std::vector<float> columns(static_cast<size_t>(3 * width));
        for (int64_t cellRow = begin; cellRow < end; ++cellRow) {
            std::ranges::fill(columns, 0.0F);
            const int64_t rows = std::min(cellPixels, height - cellRow * cellPixels);
            for (int64_t row = 0; row < rows; ++row)
                onRow(cellRow * cellPixels + row, columns.data());
            for (int64_t cell = 0; cell < cellColumns; ++cell)
                levels[cellRow * cellColumns + cell] = onCell(columns.data() + 3 * cell * cellPixels,
                                                              std::min(cellPixels, width - cell * cellPixels), rows);
        }
    });
}

BLINDSPOT_FOR_EACH_ISA int32_t screenRow(float *__restrict gradient, const uint8_t *__restrict mask,
                                         float *__restrict largest, int64_t width) {
    int32_t nonFinite = 0;
    for (int64_t column = 0; column < width; ++column) {
        const bool isSelected = mask[column] != 0;
        for (int64_t at = 3 * column; at < 3 * column + 3; ++at) {
            const auto [value, wasFinite] = pixel::screened(gradient[at], isSelected);
            nonFinite += wasFinite ? 0 : 1;
            gradient[at] = value;
            const float before = largest[at];
            largest[at] = std::max(before, std::abs(value));
        }
    }
    return nonFinite;
}

BLINDSPOT_FOR_EACH_ISA float magnitudeSum(const float *values, int64_t count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t at = 0; at < count; ++at)
        sum += std::abs(values[at]);
    return sum;
}

/// The gradient is zero outside the selection, so those pixels stay as they are.
BLINDSPOT_FOR_EACH_ISA void stepRow(float *__restrict pixels, const float *__restrict gradient,
                                    const uint8_t *__restrict bytes, float *__restrict sums, int64_t count,
                                    float stepSize, float eps) {
    for (int64_t at = 0; at < count; ++at) {
        const float clean = pixel::fromLevel(bytes[at]);
        const float projected = pixel::stepped(pixels[at], gradient[at], clean, stepSize, eps);
        pixels[at] = projected;
        sums[at] += projected - clean;
    }
}

threads::Cells cellsOver(const at::Tensor &image, const at::Tensor &cells, int64_t cellPixels) {
    return {cells.data_ptr<float>(), image.size(2), image.size(3), cellPixels};
}

} // namespace

bool canUsePixelLoops(const at::Tensor &pixels) {
    return pixels.scalar_type() == at::kFloat && pixels.is_contiguous(at::MemoryFormat::ChannelsLast) &&
           (pixels.is_cpu() || gpuRunsOurKernels());
}

at::Tensor screenInOnePass(const at::Tensor &gradient, const SelectedView &view, const at::Tensor &cells,
                           int64_t cellPixels) {
    const int64_t width = gradient.size(3);
    const auto *mask = static_cast<const uint8_t *>(view.mask.const_data_ptr());
    auto *values = gradient.data_ptr<float>();
    if (gradient.is_cuda()) {
        const at::Tensor totals = cells.new_empty({2, cells.numel()});
        cudaModule().launch(
            threads::ScreenGradient{cellsOver(gradient, cells, cellPixels), values, mask, totals.data_ptr<float>()});
        return totals.sum(1, false, at::kDouble);
    }
    std::atomic<int64_t> nonFinite = 0;
    std::vector<float> rowSums(static_cast<size_t>(gradient.size(2)));
    byRowsOfCells(
        gradient, cells, cellPixels,
        [&](int64_t row, float *largest) {
            nonFinite += screenRow(values + 3 * row * width, mask + row * width, largest, width);
            rowSums[static_cast<size_t>(row)] = magnitudeSum(values + 3 * row * width, 3 * width);
        },
        [](const float *largest, int64_t across, int64_t) {
            return std::accumulate(largest, largest + 3 * across, 0.0F,
                                   [](float a, float b) { return std::max(a, b); });
        });
    return at::tensor({static_cast<double>(nonFinite), std::accumulate(rowSums.begin(), rowSums.end(), 0.0)},
                      at::kDouble);
}

void stepUpInOnePass(const at::Tensor &pixels, const at::Tensor &gradient, const SelectedView &view, float stepSize,
                     float eps, const at::Tensor &cells, int64_t cellPixels) {
    const int64_t count = 3 * pixels.size(3);
    auto *values = pixels.data_ptr<float>();
    const auto *gradients = gradient.const_data_ptr<float>();
    const auto *bytes = view.bytes.const_data_ptr<uint8_t>();
    if (pixels.is_cuda()) {
        cudaModule().launch(
            threads::StepUp{cellsOver(pixels, cells, cellPixels), values, gradients, bytes, stepSize, eps});
        return;
    }
    byRowsOfCells(
        pixels, cells, cellPixels,
        [&](int64_t row, float *sums) {
            stepRow(values + row * count, gradients + row * count, bytes + row * count, sums, count, stepSize, eps);
        },
        [](const float *sums, int64_t across, int64_t down) {
            std::array<float, 3> channels{};
            for (int64_t column = 0; column < across; ++column, sums += 3)
                channels = {channels[0] + sums[0], channels[1] + sums[1], channels[2] + sums[2]};
            return pixel::meanChange(channels[0], channels[1], channels[2], across * down);
        });
}

} // namespace blindspot
