#include "engine/kernels/product_loops.h"

#include "engine/kernels/cpu_loops.h"

#include <ATen/ceil_div.h>

namespace blindspot::product {
namespace {

// Twelve sums, a term's vectors and one number fill AVX2's sixteen registers.
constexpr size_t TileVectors = 12;
constexpr int64_t TileRows = 4; ///< Under a whole panel.
// The fastest on Zen 3, whose second cache then holds a panel and most of the rows.
constexpr int64_t MostDepthAtOnce = 768;
constexpr int64_t MostRowsAtOnce = 192;
constexpr int64_t LeastFetchedDepth = 96;
constexpr size_t LinesPerTile = 12;

void fetchSome(LinesAhead &ahead) {
    const size_t count = std::min(LinesPerTile, ahead.size());
    for (const void *line : ahead.first(count))
        __builtin_prefetch(line, 0, 2);
    ahead = ahead.subspan(count);
}

int64_t placeOfRow(const int64_t *places, int64_t row) { return places != nullptr ? places[row] : row; }

template <class T, size_t Vectors>
void storeRow(const Operands<T> &panel, int64_t place, const std::array<Vector<T>, Vectors> &sums) {
    T *result = panel.result + place * panel.resultStep;
    const T *start = panel.start != nullptr ? panel.start + place * panel.startStep : nullptr;
#pragma GCC unroll 3
    for (size_t vector = 0; vector < Vectors; ++vector) {
        const int64_t first = static_cast<int64_t>(vector) * Lanes<T>;
        Vector<T> sum = sums[vector];
        if (vector + 1 < Vectors || first + Lanes<T> == panel.columns) {
            if (start != nullptr)
                sum.lanes += Vector<T>::at(start + first).lanes;
            sum.store(result + first);
            continue;
        }
        std::array<T, Lanes<T>> lanes;
        sum.store(lanes.data());
        for (int64_t column = first; const T lane : std::span(lanes.data(), panel.columns - first)) {
            result[column] = start != nullptr ? lane + start[column] : lane;
            ++column;
        }
    }
}

template <class T, size_t Rows, size_t Vectors> void multiplyTile(const Operands<T> &panel, int64_t first) {
    std::array<std::array<Vector<T>, Vectors>, Rows> sums{};
    std::array<const T *, Rows> rows{};
#pragma GCC unroll 6
    for (size_t row = 0; row < Rows; ++row) {
        const int64_t at = first + static_cast<int64_t>(row);
        rows[row] = panel.left.data + placeOfRow(panel.leftRows, at) * panel.left.step;
        const T *result = panel.result + placeOfRow(panel.resultRows, at) * panel.resultStep;
        __builtin_prefetch(result, 1);
        __builtin_prefetch(result + panel.columns - 1, 1);
    }
    const T *right = panel.right.data;
    const int64_t end = panel.depth * panel.left.depthStep;
#pragma GCC unroll 4
    for (int64_t term = 0; term < end; term += panel.left.depthStep, right += panel.right.depthStep) {
        std::array<Vector<T>, Vectors> weights;
#pragma GCC unroll 3
        for (size_t vector = 0; vector < Vectors; ++vector)
            weights[vector] = Vector<T>::at(right + vector * Lanes<T>);
#pragma GCC unroll 6
        for (size_t row = 0; row < Rows; ++row) {
#pragma GCC unroll 3
            for (size_t vector = 0; vector < Vectors; ++vector)
                sums[row][vector].lanes += rows[row][term] * weights[vector].lanes;
        }
    }
#pragma GCC unroll 6
    for (size_t row = 0; row < Rows; ++row)
        storeRow(panel, placeOfRow(panel.resultRows, first + static_cast<int64_t>(row)), sums[row]);
}

/// Covers the rows from `first` on with tiles of `Rows`, and the rest with lower ones.
/// Each tile fetches `lines` of the weights at `next`, which would otherwise have to be waited for.
template <class T, size_t Rows, size_t Vectors>
void multiplyRows(const Operands<T> &panel, int64_t first, const T *next, int64_t lines) {
    for (constexpr auto rows = static_cast<int64_t>(Rows); first + rows <= panel.rows; first += rows) {
        for (int64_t line = 0; line < lines; ++line, next += LineElements<T>)
            __builtin_prefetch(next, 0, 2);
        if (panel.ahead != nullptr)
            fetchSome(*panel.ahead);
        multiplyTile<T, Rows, Vectors>(panel, first);
    }
    if constexpr (Rows > 1)
        multiplyRows<T, Rows / 2, Vectors>(panel, first, next, 0);
}

template <class T> Operands<T> rowsOf(Operands<T> all, int64_t first, int64_t count) {
    all.rows = std::min(count, all.rows - first);
    if (all.leftRows != nullptr) {
        all.leftRows += first;
        all.resultRows += first;
        return all;
    }
    all.left.data += first * all.left.step;
    all.result += first * all.resultStep;
    if (all.start != nullptr)
        all.start += first * all.startStep;
    return all;
}

template <class T> Operands<T> columnsOf(Operands<T> all, int64_t column, int64_t width) {
    all.columns = std::min(width, all.columns - column);
    all.right.data += column / PanelWidth<T> * all.right.step + column % PanelWidth<T>;
    all.result += column;
    if (all.start != nullptr)
        all.start += column;
    return all;
}

template <class T> void multiplyPanels(const Operands<T> &block) {
    const bool fetches = block.right.depthStep == PanelWidth<T> && block.depth >= LeastFetchedDepth;
    const int64_t panelLines = block.depth * PanelWidth<T> / LineElements<T>;
    const int64_t lines = fetches ? panelLines / at::ceil_div(block.rows, TileRows) : 0;
    for (int64_t column = 0, width = 0; column < block.columns; column += width) {
        // A tile one vector wide is slow, so four vectors that lie side by side go two and two.
        const bool isHalved = block.right.step == PanelWidth<T> && block.columns - column == 4 * Lanes<T>;
        width = isHalved ? 2 * Lanes<T> : PanelWidth<T>;
        const Operands<T> panel = columnsOf(block, column, width);
        const T *next = columnsOf(block, column + width < block.columns ? column + width : 0, 0).right.data;
        if (panel.columns > 2 * Lanes<T>)
            multiplyRows<T, TileVectors / 3, 3>(panel, 0, next, lines);
        else if (panel.columns > Lanes<T>)
            multiplyRows<T, TileVectors / 2, 2>(panel, 0, next, lines);
        else
            multiplyRows<T, TileVectors / 2, 1>(panel, 0, next, lines);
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
        multiply(columnsOf(rowsOf(all, task % blocks * rows, rows), task / blocks * columns, columns));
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

void convolve(const at::Tensor &input, const at::Tensor &packed, const at::Tensor &start, const at::Tensor &result,
              Picks picks) {
    const at::Tensor pixels = input.contiguous(at::MemoryFormat::ChannelsLast);
    const int64_t depth = input.size(1);
    const int64_t outputs = result.size(1);
    withFloatOrDouble(input.scalar_type(), [&]<class T>(T) {
        multiplyInParallel<T>({.rows = picks.inputs.empty() ? result.numel() / outputs : std::ssize(picks.inputs),
                               .columns = outputs,
                               .depth = depth,
                               .left = {pixels.const_data_ptr<T>(), depth, 1},
                               .right = {packed.const_data_ptr<T>(), depth * PanelWidth<T>, PanelWidth<T>},
                               .result = result.data_ptr<T>(),
                               .resultStep = outputs,
                               .start = start.defined() ? start.const_data_ptr<T>() : nullptr,
                               .startStep = start.is_same(result) ? outputs : 0,
                               .leftRows = picks.inputs.data(),
                               .resultRows = picks.results.data()});
    });
}

} // namespace blindspot::product
