#include "engine/kernels/attention_loops.h"

#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/exponential.h"
#include "engine/kernels/product_loops.h"

#include <ATen/ceil_div.h>

namespace blindspot::attention {
namespace {

using product::Factor;
using product::PanelWidth;

constexpr int64_t QueriesAtOnce = 96;
constexpr int64_t ScoresAtOnce = 40000; ///< Forwards, so that they stay in the second cache.
constexpr int64_t KeysAtOnce = 240;     ///< Backwards. A multiple of a panel.
/// Weights that are kept spare the backward pass one of its five products and the exponentials.
constexpr int64_t MostKeptBytes = int64_t{28} << 20;
constexpr int64_t RowLanes = 8; ///< Rows of scores are padded to a multiple of it.

/// One head's part of a tensor.
template <class T> struct Rows {
    Rows(const at::Tensor &tensor, int64_t head)
        : data(tensor.numel() == 0 ? nullptr
                                   : tensor.data_ptr<T>() + head / tensor.size(1) * tensor.stride(0) +
                                         head % tensor.size(1) * tensor.stride(1)),
          step(tensor.stride(2)), count(tensor.size(2)), width(tensor.size(3)) {}

    T *operator[](int64_t row) const { return data + row * step; }

    Rows part(int64_t first, int64_t rows, int64_t column, int64_t columns) const {
        Rows own = *this;
        own.data += first * step + column;
        own.count = rows;
        own.width = columns;
        return own;
    }

    void fetch() const {
        for (int64_t row = 0; row < count; ++row) {
            for (int64_t channel = 0; channel < width; channel += 2 * RowLanes)
                __builtin_prefetch((*this)[row] + channel, 0, 2);
        }
    }

    T *data;
    int64_t step, count, width;
};

template <class T> void copyRow(const T *from, int64_t width, T *to) {
    for (int64_t channel = 0; channel < width; channel += product::Lanes<T>)
        Vector<T>::at(from + channel).store(to + channel);
}

/// Hands out one thread's scratch memory.
template <class T> struct Scratch {
    T *take(int64_t count) { return std::exchange(next, next + at::round_up<int64_t>(count, 16)); }

    /// The rows side by side, as the right factor of a sum over them.
    Factor<T> copyOf(const Rows<T> &rows, int64_t first, int64_t count) {
        T *copy = take(count * rows.width);
        for (int64_t row = 0; row < count; ++row)
            copyRow(rows[first + row], rows.width, copy + row * rows.width);
        return {copy, PanelWidth<T>, rows.width};
    }

    /// The rows as columns, in panels that are filled up with zeros.
    Factor<T> transposeOf(const Rows<T> &rows) {
        const auto padded = at::round_up(rows.count, PanelWidth<T>);
        T *panels = take(padded * rows.width);
        std::fill_n(panels + (padded - PanelWidth<T>)*rows.width, PanelWidth<T> * rows.width, T{});
        for (int64_t row = 0; row < rows.count; ++row) {
            T *column = panels + row / PanelWidth<T> * PanelWidth<T> * rows.width + row % PanelWidth<T>;
            const T *from = rows[row];
            for (int64_t channel = 0; channel < rows.width; ++channel)
                column[channel * PanelWidth<T>] = from[channel];
        }
        return {panels, PanelWidth<T> * rows.width, PanelWidth<T>};
    }

    T *next;
};

template <class T> struct HeadInputs {
    HeadInputs(const Inputs &inputs, const Result &result, int64_t head)
        : query(inputs.query, head), key(inputs.key, head), value(inputs.value, head), output(result.output, head),
          moments(result.moments, head), kept(result.weights, head), scale(static_cast<T>(inputs.scale)),
          zeroesMaskedRows(inputs.zeroesMaskedRows) {
        for (const at::Tensor &bias : inputs.biases)
            biases.emplace_back(bias, head);
    }

    /// A score is a product that has been through addBiases(), times this.
    T lateScale() const { return biases.empty() && scale > 0 ? scale : 1; }

    /// For the products of `rows` queries from `at` on with `count` keys from `first` on. The padding gets no weight.
    void addBiases(T *row, int64_t at, int64_t rows, int64_t first, int64_t count) const {
        const int64_t padded = at::round_up(count, RowLanes);
        for (const int64_t end = at + rows; at < end; ++at, row += padded) {
            T factor = scale / lateScale();
            for (const Rows<T> &bias : biases) {
                const T *added = bias[at] + first;
#pragma omp simd
                for (int64_t place = 0; place < count; ++place)
                    row[place] = row[place] * factor + added[place];
                factor = 1;
            }
            for (int64_t place = 0; factor != 1 && place < count; ++place)
                row[place] *= factor;
            std::fill(row + count, row + padded, -INFINITY);
        }
    }

    Rows<T> query, key, value, output, moments, kept;
    std::vector<Rows<T>> biases;
    T scale;
    bool zeroesMaskedRows;
};

template <class T> T highestOf(const T *row, int64_t padded) {
    T highest = -INFINITY;
#pragma omp simd reduction(max : highest)
    for (int64_t place = 0; place < padded; ++place)
        highest = row[place] > highest ? row[place] : highest;
    return highest;
}

/// Turns products into weights that are not yet divided by their sum, and notes each row's moments.
/// Each stage takes all rows, since a short row's would otherwise wait for the one before.
template <class T> void weighRows(const HeadInputs<T> &head, T *weights, int64_t first, int64_t count) {
    const int64_t padded = at::round_up(head.key.count, RowLanes);
    const T scale = head.lateScale();
    head.addBiases(weights, first, count, 0, head.key.count);
    for (int64_t row = 0; row < count; ++row)
        head.moments[first + row][0] = highestOf(weights + row * padded, padded);
    for (T *row = weights; row < weights + count * padded; row += padded) {
        T *moments = head.moments[first++];
        const bool isMasked = head.zeroesMaskedRows && moments[0] == -INFINITY;
        const T highest = moments[0] = isMasked ? 0 : moments[0];
        T sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int64_t place = 0; place < padded; ++place) {
            row[place] = exponential((row[place] - highest) * scale);
            sum += row[place];
        }
        moments[1] = isMasked ? 0 : 1 / sum;
    }
}

template <class T>
BLINDSPOT_FOR_EACH_ISA void attendRows(const HeadInputs<T> &head, int64_t begin, int64_t end, Scratch<T> scratch) {
    const int64_t keys = head.key.count;
    const int64_t padded = at::round_up(keys, RowLanes);
    const Factor<T> keyColumns = scratch.transposeOf(head.key);
    const Factor<T> values = scratch.copyOf(head.value, 0, keys);
    T *passing = scratch.take(QueriesAtOnce * padded);
    const int64_t atOnce = QueriesAtOnce * padded > ScoresAtOnce ? QueriesAtOnce / 4 : QueriesAtOnce;
    for (int64_t first = begin; first < end; first += atOnce) {
        T *weights = first < head.kept.count ? head.kept[first] : passing;
        const int64_t count = std::min(atOnce, end - first);
        product::multiply(
            {count, padded, head.query.width, {head.query[first], head.query.step, 1}, keyColumns, weights, padded});
        weighRows(head, weights, first, count);
        product::multiply(
            {count, head.value.width, keys, {weights, padded, 1}, values, head.output[first], head.output.step});
        for (int64_t row = first; row < first + count; ++row) {
            T *output = head.output[row];
            const T share = head.moments[row][1];
#pragma omp simd
            for (int64_t channel = 0; channel < head.value.width; ++channel)
                output[channel] *= share;
        }
    }
}

/// The backward pass of one head. It works the weights out again, for a tile of queries and keys at a time.
template <class T> class HeadPullback {
public:
    HeadPullback(const HeadInputs<T> &head, const Rows<T> &gradient, const Rows<T> &byQuery, Scratch<T> scratch)
        : head_(head), gradient_(gradient), byQuery_(byQuery), keyColumns_(scratch.transposeOf(head.key)),
          valueColumns_(scratch.transposeOf(head.value)), keys_(scratch.copyOf(head.key, 0, head.key.count)),
          byKey_(scratch.take(head.key.count * head.key.width)),
          byValue_(scratch.take(head.key.count * head.value.width)), weights_(scratch.take(QueriesAtOnce * KeysAtOnce)),
          byScore_(scratch.take(QueriesAtOnce * KeysAtOnce)), scratch_(scratch) {}

    void run(const Rows<T> &byKey, const Rows<T> &byValue) {
        for (int64_t first = 0; first < head_.query.count; first += QueriesAtOnce) {
            Scratch<T> scratch = scratch_;
            const int64_t count = std::min(QueriesAtOnce, head_.query.count - first);
            Block block{first, count, scratch.copyOf(head_.query, first, count),
                        scratch.copyOf(gradient_, first, count)};
            for (int64_t row = 0; row < count; ++row)
                block.means[static_cast<size_t>(row)] = dot(gradient_[first + row], head_.output[first + row]);
            for (int64_t key = 0; key < head_.key.count; key += KeysAtOnce)
                addTile(block, key, std::min(KeysAtOnce, head_.key.count - key));
        }
        for (int64_t key = 0; key < head_.key.count; ++key) {
            copyRow(byKey_ + key * byKey.width, byKey.width, byKey[key]);
            copyRow(byValue_ + key * byValue.width, byValue.width, byValue[key]);
        }
    }

private:
    struct Block {
        int64_t first, count;
        Factor<T> queries, gradients;
        std::array<T, QueriesAtOnce> means{}; ///< Of the weights' gradients, under the weights.
    };

    T dot(const T *one, const T *other) const {
        std::array<T, RowLanes> sums{};
        for (int64_t first = 0; first < head_.value.width; first += RowLanes) {
#pragma omp simd
            for (int64_t lane = 0; lane < RowLanes; ++lane)
                sums[static_cast<size_t>(lane)] += one[first + lane] * other[first + lane];
        }
        return total(sums);
    }

    void weighAgain(const Block &block, int64_t first, int64_t keys) const {
        const int64_t padded = at::round_up(keys, RowLanes);
        const T scale = head_.lateScale();
        head_.addBiases(weights_, block.first, block.count, first, keys);
        for (int64_t row = 0; row < block.count; ++row) {
            T *weights = weights_ + row * padded;
            const T highest = head_.moments[block.first + row][0];
#pragma omp simd
            for (int64_t place = 0; place < padded; ++place)
                weights[place] = exponential((weights[place] - highest) * scale);
        }
    }

    void addTile(const Block &block, int64_t first, int64_t keys) const {
        const int64_t padded = at::round_up(keys, RowLanes);
        const auto findProducts = [&](const Factor<T> &rows, Factor<T> columns, T *products) {
            columns.data += first / PanelWidth<T> * columns.step;
            product::multiply(
                {block.count, padded, rows.depthStep, {rows.data, rows.depthStep, 1}, columns, products, padded});
        };
        const bool isKept = block.first < head_.kept.count;
        if (isKept) {
            head_.kept.part(block.first, block.count, first, keys).fetch();
        } else {
            findProducts(block.queries, keyColumns_, weights_);
            weighAgain(block, first, keys);
        }
        findProducts(block.gradients, valueColumns_, byScore_);
        for (int64_t row = 0; row < block.count; ++row) {
            T *weights = weights_ + row * padded;
            T *byScore = byScore_ + row * padded;
            const T *undivided = isKept ? head_.kept[block.first + row] + first : weights;
            const T share = head_.moments[block.first + row][1];
            const T mean = block.means[static_cast<size_t>(row)];
            const T scale = head_.scale;
#pragma omp simd
            for (int64_t place = 0; place < padded; ++place) {
                weights[place] = undivided[place] * share;
                byScore[place] = weights[place] * (byScore[place] - mean) * scale;
            }
        }
        const auto addByKey = [&](const T *tile, const Factor<T> &rows, T *sums) {
            const int64_t width = rows.depthStep;
            T *own = sums + first * width;
            product::multiply({keys,
                               width,
                               block.count,
                               {tile, 1, padded},
                               rows,
                               own,
                               width,
                               block.first > 0 ? own : nullptr,
                               width});
        };
        addByKey(weights_, block.gradients, byValue_);
        addByKey(byScore_, block.queries, byKey_);
        T *byQuery = byQuery_[block.first];
        product::multiply({block.count,
                           byQuery_.width,
                           keys,
                           {byScore_, padded, 1},
                           {keys_.data + first * keys_.depthStep, keys_.step, keys_.depthStep},
                           byQuery,
                           byQuery_.step,
                           first > 0 ? byQuery : nullptr,
                           byQuery_.step});
    }

    const HeadInputs<T> &head_;
    Rows<T> gradient_, byQuery_;
    Factor<T> keyColumns_, valueColumns_, keys_;
    T *byKey_, *byValue_, *weights_, *byScore_;
    Scratch<T> scratch_;
};

template <class T>
BLINDSPOT_FOR_EACH_ISA void pullBackHead(const HeadInputs<T> &head, const std::array<Rows<T>, 4> &gradients,
                                         Scratch<T> scratch) {
    HeadPullback<T>(head, gradients[0], gradients[1], scratch).run(gradients[2], gradients[3]);
}

/// Calls `action` with each head, each of its `shares`, and scratch memory. A thread takes small heads in runs, and
/// fetches the next one's `rows` meanwhile, since they are far apart.
template <class T, class Action>
void forEachHead(const std::vector<at::Tensor> &rows, int64_t shares, const at::Tensor &scratch, const Action &action) {
    const int64_t all = rows[0].size(0) * rows[0].size(1) * shares;
    const int64_t run = at::ceil_div(all, 16 * scratch.size(0));
    const bool fetches = std::max(rows[0].size(2), rows[1].size(2)) <= KeysAtOnce;
    forEachTask(at::ceil_div(all, run), [&](int64_t task, int64_t thread) {
        for (int64_t item = task * run, end = std::min(item + run, all); item < end; ++item) {
            for (size_t index = 0; fetches && item + 1 < end && index < rows.size(); ++index)
                Rows<T>(rows[index], (item + 1) / shares).fetch();
            action(item / shares, item % shares, Scratch<T>{scratch.data_ptr<T>() + thread * scratch.size(1)});
        }
    });
}

at::Tensor withHeadsSideBySide(const at::Tensor &tokens, int64_t channels) {
    return tokens.new_empty({tokens.size(0), tokens.size(2), tokens.size(1), channels}).transpose(1, 2).tensor_data();
}

at::Tensor scratchFor(const Inputs &inputs) {
    const int64_t elements = scratchElements(inputs.key.size(2), std::max(inputs.key.size(3), inputs.value.size(3)));
    return inputs.key.new_empty({at::get_num_threads(), elements / at::get_num_threads()});
}

} // namespace

int64_t scratchElements(int64_t keys, int64_t channels) {
    const auto padded = at::round_up<int64_t>(keys, 48);
    return at::get_num_threads() * (5 * padded * channels + QueriesAtOnce * (padded + 2 * KeysAtOnce + 2 * channels));
}

int64_t keptWeights(int64_t heads, int64_t queries, int64_t keys, int64_t valueBytes) {
    const int64_t perQuery = heads * at::round_up(keys, RowLanes);
    const int64_t fitting = MostKeptBytes / valueBytes / perQuery;
    return perQuery * (fitting >= queries ? queries : fitting / QueriesAtOnce * QueriesAtOnce);
}

Result attend(const Inputs &inputs, bool goesBack) {
    const at::Tensor &query = inputs.query;
    const int64_t heads = query.size(0) * query.size(1);
    const int64_t keys = inputs.key.size(2);
    const at::Tensor kept =
        query.new_empty({goesBack ? keptWeights(heads, query.size(2), keys, query.element_size()) : 0});
    const int64_t padded = at::round_up(keys, RowLanes);
    const Result result{withHeadsSideBySide(query, inputs.value.size(3)),
                        query.new_empty({query.size(0), query.size(1), query.size(2), 2}),
                        kept.view({query.size(0), query.size(1), kept.numel() / heads / padded, padded})};
    const at::Tensor scratch = scratchFor(inputs);
    const int64_t rows =
        at::round_up(at::ceil_div(query.size(2), at::ceil_div(3 * scratch.size(0), heads)), QueriesAtOnce);
    const int64_t shares = at::ceil_div(query.size(2), rows);
    withFloatOrDouble(query.scalar_type(), [&]<class T>(T) {
        forEachHead<T>({query, inputs.key, inputs.value, result.output}, shares, scratch,
                       [&](int64_t head, int64_t share, Scratch<T> own) {
                           attendRows<T>({inputs, result, head}, share * rows,
                                         std::min((share + 1) * rows, query.size(2)), own);
                       });
    });
    return result;
}

std::vector<at::Tensor> pullBack(const Inputs &inputs, const Result &result, const at::Tensor &gradient) {
    std::vector<at::Tensor> found;
    for (const at::Tensor &input : {inputs.query, inputs.key, inputs.value})
        found.push_back(withHeadsSideBySide(input, input.size(3)));
    const at::Tensor scratch = scratchFor(inputs);
    withFloatOrDouble(gradient.scalar_type(), [&]<class T>(T) {
        forEachHead<T>({inputs.query, inputs.key, inputs.value, result.output, gradient, found[0], found[1], found[2]},
                       1, scratch, [&](int64_t head, int64_t /*share*/, Scratch<T> own) {
                           pullBackHead<T>({inputs, result, head},
                                           {{{gradient, head}, {found[0], head}, {found[1], head}, {found[2], head}}},
                                           own);
                       });
    });
    return found;
}

} // namespace blindspot::attention
