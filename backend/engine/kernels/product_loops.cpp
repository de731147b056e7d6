#include "engine/kernels/product_loops.h"

#include "engine/kernels/cpu_loops.h"

#include <ATen/ceil_div.h>

namespace blindspot::product {
namespace {

// Four rows of three vectors, those three, and one number fill AVX2's sixteen registers.
constexpr int64_t TileRows = 4;
// The fastest on Zen 3, whose second cache then holds a panel and most of the rows.
constexpr int64_t MostDepthAtOnce = 768;
constexpr int64_t MostRowsAtOnce = 192;
constexpr int64_t LeastFetchedDepth = 96;

template <class T, size_t Vectors> using TileSums = std::array<std::array<Vector<T>, Vectors>, TileRows>;

template <class T, size_t Vectors> void storeWhole(const Operands<T> &tile, const TileSums<T, Vectors> &sums) {
#pragma GCC unroll 4
    for (int64_t row = 0; row < TileRows; ++row) {
#pragma GCC unroll 3
        for (size_t vector = 0; vector < Vectors; ++vector) {
            const int64_t column = static_cast<int64_t>(vector) * Lanes<T>;
            Vector<T> sum = sums[static_cast<size_t>(row)][vector];
            if (tile.start != nullptr)
                sum.lanes += Vector<T>::at(tile.start + row * tile.startStep + column).lanes;
            sum.store(tile.result + row * tile.resultStep + column);
        }
    }
}

template <class T, size_t Vectors> void storePart(const Operands<T> &tile, const TileSums<T, Vectors> &sums) {
    std::array<T, TileRows * PanelWidth<T>> all;
    storeWhole<T, Vectors>({.result = all.data(), .resultStep = PanelWidth<T>}, sums);
    for (int64_t row = 0; row < tile.rows; ++row) {
        const T *from = all.data() + row * PanelWidth<T>;
        for (int64_t column = 0; column < tile.columns; ++column)
            tile.result[row * tile.resultStep + column] =
                tile.start != nullptr ? from[column] + tile.start[row * tile.startStep + column] : from[column];
    }
}

template <class T, size_t Vectors> void multiplyTile(const Operands<T> &tile) {
    TileSums<T, Vectors> sums{};
    std::array<const T *, TileRows> rows{};
#pragma GCC unroll 4
    for (int64_t row = 0; row < TileRows; ++row) {
        const int64_t present = std::min(row, tile.rows - 1);
        rows[static_cast<size_t>(row)] = tile.left.data + present * tile.left.step;
        __builtin_prefetch(tile.result + present * tile.resultStep, 1);
        __builtin_prefetch(tile.result + present * tile.resultStep + tile.columns - 1, 1);
    }
    const T *panel = tile.right.data;
    const int64_t end = tile.depth * tile.left.depthStep;
#pragma GCC unroll 4
    for (int64_t term = 0; term < end; term += tile.left.depthStep, panel += tile.right.depthStep) {
        std::array<Vector<T>, Vectors> weights;
#pragma GCC unroll 3
        for (size_t vector = 0; vector < Vectors; ++vector)
            weights[vector] = Vector<T>::at(panel + vector * Lanes<T>);
#pragma GCC unroll 4
        for (size_t row = 0; row < TileRows; ++row) {
#pragma GCC unroll 3
            for (size_t vector = 0; vector < Vectors; ++vector)
                sums[row][vector].lanes += rows[row][term] * weights[vector].lanes;
        }
    }
    if (tile.rows == TileRows && std::cmp_equal(tile.columns, Vectors * Lanes<T>))
        storeWhole<T, Vectors>(tile, sums);
    else
        storePart<T, Vectors>(tile, sums);
}

template <class T> Operands<T> partOf(Operands<T> all, int64_t row, int64_t rows, int64_t column, int64_t columns) {
    all.rows = std::min(rows, all.rows - row);
    all.columns = std::min(columns, all.columns - column);
    all.left.data += row * all.left.step;
    all.right.data += column / PanelWidth<T> * all.right.step;
    all.result += row * all.resultStep + column;
    if (all.start != nullptr)
        all.start += row * all.startStep + column;
    return all;
}

template <class T> void multiplyPanels(const Operands<T> &block) {
    // Each tile fetches its share of the next panel of weights, which would otherwise have to be waited for.
    constexpr int64_t Line = 64 / sizeof(T);
    const bool fetches = block.right.depthStep == PanelWidth<T> && block.depth >= LeastFetchedDepth;
    const int64_t lines = fetches ? block.depth * PanelWidth<T> / Line / at::ceil_div(block.rows, TileRows) : 0;
    for (int64_t column = 0; column < block.columns; column += PanelWidth<T>) {
        const T *next = block.right.data +
                        (column + PanelWidth<T> < block.columns ? column / PanelWidth<T> + 1 : 0) * block.right.step;
        for (int64_t row = 0; row < block.rows; row += TileRows) {
            for (int64_t line = 0; line < lines; ++line, next += Line)
                __builtin_prefetch(next, 0, 2);
            const Operands<T> tile = partOf(block, row, TileRows, column, PanelWidth<T>);
            if (tile.columns > 2 * Lanes<T>)
                multiplyTile<T, 3>(tile);
            else if (tile.columns > Lanes<T>)
                multiplyTile<T, 2>(tile);
            else
                multiplyTile<T, 1>(tile);
        }
    }
}

template <class T> BLINDSPOT_FOR_EACH_ISA void multiplyBlocks(Operands<T> block) {
    const int64_t depth = block.depth;
    const int64_t atOnce = at::ceil_div(depth, at::ceil_div(depth, MostDepthAtOnce));
    for (int64_t done = 0; done < depth; done += atOnce) {
        Operands<T> part = block;
        part.depth = std::min(atOnce, depth - done);
        part.left.data += done * block.left.depthStep;
        part.right.data += done * block.right.depthStep;
        multiplyPanels(part);
        block.start = block.result;
        block.startStep = block.resultStep;
    }
}

/// Blocks of rows, and shares of the columns where the blocks are too few to keep all threads busy to the end.
template <class T> void multiplyInParallel(const Operands<T> &all) {
    const int64_t wanted = 8 * int64_t{at::get_num_threads()};
    const int64_t rows = at::round_up(at::ceil_div(all.rows, at::ceil_div(all.rows, MostRowsAtOnce)), TileRows);
    const int64_t blocks = at::ceil_div(all.rows, rows);
    const auto columns = at::round_up(at::ceil_div(all.columns, at::ceil_div(wanted, blocks)), PanelWidth<T>);
    forEachTask(blocks * at::ceil_div(all.columns, columns), [&](int64_t task, int64_t /*thread*/) {
        multiply(partOf(all, task % blocks * rows, rows, task / blocks * columns, columns));
    });
}

} // namespace

bool areFastest(at::ScalarType type) {
#if defined(__x86_64__) && !defined(__clang__)
    if (type == at::kFloat)
        return __builtin_cpu_supports("x86-64-v3") != 0 && __builtin_cpu_supports("x86-64-v4") == 0;
#endif
    return type == at::kDouble;
}

void multiply(const Operands<float> &operands) { multiplyBlocks(operands); }

void multiply(const Operands<double> &operands) { multiplyBlocks(operands); }

at::Tensor pack(const at::Tensor &weight) {
    const int64_t width = weight.scalar_type() == at::kDouble ? PanelWidth<double> : PanelWidth<float>;
    const at::Tensor padded = weight.new_zeros({at::round_up(weight.size(0), width), weight.size(1)});
    padded.narrow(0, 0, weight.size(0)).copy_(weight.flatten(1));
    return padded.unflatten(0, {-1, width}).transpose(1, 2).contiguous();
}

at::Tensor unpack(const at::Tensor &packed, int64_t outputs) {
    return packed.transpose(1, 2).flatten(0, 1).narrow(0, 0, outputs).unsqueeze(2).unsqueeze(3);
}

void convolve(const at::Tensor &input, const at::Tensor &packed, const at::Tensor &start, const at::Tensor &result) {
    const at::Tensor pixels = input.contiguous(at::MemoryFormat::ChannelsLast);
    const int64_t depth = input.size(1);
    const int64_t outputs = result.size(1);
    withFloatOrDouble(input.scalar_type(), [&]<class T>(T) {
        multiplyInParallel<T>({.rows = result.numel() / outputs,
                               .columns = outputs,
                               .depth = depth,
                               .left = {pixels.const_data_ptr<T>(), depth, 1},
                               .right = {packed.const_data_ptr<T>(), depth * PanelWidth<T>, PanelWidth<T>},
                               .result = result.data_ptr<T>(),
                               .resultStep = outputs,
                               .start = start.defined() ? start.const_data_ptr<T>() : nullptr,
                               .startStep = start.is_same(result) ? outputs : 0});
    });
}

} // namespace blindspot::product
