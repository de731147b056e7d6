#include "engine/kernels/attention_loops.h"

#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/exponential.h"
#include "engine/kernels/product_loops.h"

#include <ATen/ceil_div.h>

#include <bit>
#include <numbers>

namespace blindspot::attention {
namespace {

using product::Factor;
using product::Lanes;
using product::LineElements;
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

    int64_t lineCount() const { return count * at::ceil_div(width, LineElements<T>); }

    /// Returns the end of the list.
    const void **listLines(const void **list) const {
        for (int64_t row = 0; row < count; ++row) {
            for (int64_t channel = 0; channel < width; channel += LineElements<T>)
                *list++ = (*this)[row] + channel;
        }
        return list;
    }

    T *data;
    int64_t step, count, width;
};

template <class T> void copyRow(const T *from, int64_t width, T *to) {
    for (int64_t channel = 0; channel < width; channel += Lanes<T>)
        Vector<T>::at(from + channel).store(to + channel);
}

template <class T, size_t... Row>
Vector<T> columnOf(const std::array<const T *, sizeof...(Row)> &rows, int64_t column,
                   std::index_sequence<Row...> /*all*/) {
    Vector<T> gathered;
    gathered.lanes = decltype(gathered.lanes){rows[Row][column]...};
    return gathered;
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

    /// The rows as columns, in panels. The last row is repeated as padding.
    Factor<T> transposeOf(const Rows<T> &rows) {
        T *panels = take(at::round_up(at::round_up(rows.count, RowLanes), PanelWidth<T>) * rows.width);
        for (int64_t first = 0; first < at::round_up(rows.count, RowLanes); first += Lanes<T>) {
            std::array<const T *, Lanes<T>> from{};
            for (int64_t row = first; const T *&own : from)
                own = rows[std::min(row++, rows.count - 1)];
            T *to = panels + first / PanelWidth<T> * PanelWidth<T> * rows.width + first % PanelWidth<T>;
            for (int64_t channel = 0; channel < rows.width; ++channel, to += PanelWidth<T>)
                columnOf(from, channel, std::make_index_sequence<Lanes<T>>()).store(to);
        }
        return {panels, PanelWidth<T> * rows.width, PanelWidth<T>};
    }

    void multiply(product::Operands<T> operands) const {
        operands.ahead = ahead;
        product::multiply(operands);
    }

    T *next;
    const void **lines;         ///< Room for those of a tile of weights, or more.
    product::LinesAhead *ahead; ///< Those of them that the products have yet to fetch.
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
    Vector<T> highest = Vector<T>::at(row);
    for (int64_t first = Lanes<T>; first < padded; first += Lanes<T>) {
        const Vector<T> next = Vector<T>::at(row + first);
        highest.lanes = highest.lanes > next.lanes ? highest.lanes : next.lanes;
    }
    return total(std::bit_cast<std::array<T, Lanes<T>>>(highest), [](T one, T other) { return std::max(one, other); });
}

/// Turns a query's products into weights that are not yet divided by their sum, and returns that.
template <class T> T weighRow(const HeadInputs<T> &head, int64_t query, const T *products, T *weights, int64_t padded) {
    const T highest = head.moments[query][0];
    const T scale = head.lateScale() * std::numbers::log2e_v<T>;
    std::array<T, RowLanes> sums{};
    for (int64_t first = 0; first < padded; first += RowLanes) {
#pragma omp simd
        for (int64_t lane = 0; lane < RowLanes; ++lane) {
            weights[first + lane] = powerOfTwo((products[first + lane] - highest) * scale);
            sums[static_cast<size_t>(lane)] += weights[first + lane];
        }
    }
    return total(sums);
}

/// Notes each row's moments too. Each stage takes all rows, since a short row's would wait for the one before.
template <class T> void weighRows(const HeadInputs<T> &head, T *products, T *weights, int64_t first, int64_t count) {
    const int64_t padded = at::round_up(head.key.count, RowLanes);
    head.addBiases(products, first, count, 0, head.key.count);
    for (int64_t row = 0; row < count; ++row) {
        const T highest = highestOf(products + row * padded, padded);
        head.moments[first + row][0] = head.zeroesMaskedRows && highest == -INFINITY ? 0 : highest;
    }
    for (int64_t row = 0; row < count; ++row) {
        const T sum = weighRow(head, first + row, products + row * padded, weights + row * padded, padded);
        head.moments[first + row][1] = sum == 0 ? 0 : 1 / sum;
    }
}

template <class T>
BLINDSPOT_FOR_EACH_ISA void attendRows(const HeadInputs<T> &head, int64_t begin, int64_t end, Scratch<T> scratch) {
    const int64_t keys = head.key.count;
    const int64_t padded = at::round_up(keys, RowLanes);
    const Factor<T> keyColumns = scratch.transposeOf(head.key);
    const Factor<T> values = scratch.copyOf(head.value, 0, keys);
    T *passing = scratch.take(QueriesAtOnce * padded);
    const int64_t atOnce = QueriesAtOnce * padded > ScoresAtOnce ? QueriesAtOnce / 2 : QueriesAtOnce;
    for (int64_t first = begin; first < end; first += atOnce) {
        T *weights = first < head.kept.count ? head.kept[first] : passing;
        const int64_t count = std::min(atOnce, end - first);
        scratch.multiply(
            {count, padded, head.query.width, {head.query[first], head.query.step, 1}, keyColumns, passing, padded});
        weighRows(head, passing, weights, first, count);
        scratch.multiply(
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

    void addTile(const Block &block, int64_t first, int64_t keys) const {
        const int64_t padded = at::round_up(keys, RowLanes);
        const auto findProducts = [&](const Factor<T> &rows, Factor<T> columns, T *products) {
            columns.data += first / PanelWidth<T> * columns.step;
            scratch_.multiply(
                {block.count, padded, rows.depthStep, {rows.data, rows.depthStep, 1}, columns, products, padded});
        };
        const bool isKept = block.first < head_.kept.count;
        if (isKept && scratch_.ahead->empty())
            *scratch_.ahead = {scratch_.lines,
                               head_.kept.part(block.first, block.count, first, keys).listLines(scratch_.lines)};
        if (!isKept) {
            findProducts(block.queries, keyColumns_, weights_);
            head_.addBiases(weights_, block.first, block.count, first, keys);
            for (int64_t row = 0; row < block.count; ++row)
                weighRow(head_, block.first + row, weights_ + row * padded, weights_ + row * padded, padded);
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
            scratch_.multiply({keys,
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
        scratch_.multiply({block.count,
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
    size_t lineCount = QueriesAtOnce * KeysAtOnce / LineElements<T>;
    for (size_t index = 0; fetches && index < rows.size(); ++index)
        lineCount += static_cast<size_t>(Rows<T>(rows[index], 0).lineCount());
    forEachTask(at::ceil_div(all, run), [&](int64_t task, int64_t thread) {
        std::vector<const void *> lines(lineCount);
        for (int64_t item = task * run, end = std::min(item + run, all); item < end; ++item) {
            const void **last = lines.data();
            for (size_t index = 0; fetches && item + 1 < end && index < rows.size(); ++index)
                last = Rows<T>(rows[index], (item + 1) / shares).listLines(last);
            product::LinesAhead ahead(lines.data(), last);
            action(item / shares, item % shares,
                   Scratch<T>{scratch.data_ptr<T>() + thread * scratch.size(1), lines.data(), &ahead});
        }
    });
}

at::Tensor withHeadsSideBySide(const at::Tensor &tokens, int64_t channels) {
    return tokens.new_empty({tokens.size(0), tokens.size(2), tokens.size(1), channels}).transpose(1, 2).tensor_data();
}

/// Where the query, the key and the value are the thirds of one tensor, so are their gradients, which spares a copy.
std::vector<at::Tensor> emptyGradients(const Inputs &inputs) {
    const at::Tensor &query = inputs.query;
    const int64_t apart = inputs.key.storage_offset() - query.storage_offset();
    const auto follows = [&](const at::Tensor &next, int64_t place) {
        return next.is_alias_of(query) && next.sizes() == query.sizes() && next.strides() == query.strides() &&
               next.storage_offset() == query.storage_offset() + place * apart;
    };
    if (apart > 0 && follows(inputs.key, 1) && follows(inputs.value, 2)) {
        const at::Tensor all =
            query.as_strided({3, query.size(0), query.size(1), query.size(2), query.size(3)},
                             {apart, query.stride(0), query.stride(1), query.stride(2), query.stride(3)});
        if (all.is_non_overlapping_and_dense())
            return all.new_empty_strided(all.sizes(), all.strides()).unbind();
    }
    return {withHeadsSideBySide(query, query.size(3)), withHeadsSideBySide(inputs.key, inputs.key.size(3)),
            withHeadsSideBySide(inputs.value, inputs.value.size(3))};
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
        forEachHead<T>({query, inputs.key, inputs.value, result.weights, result.output}, shares, scratch,
                       [&](int64_t head, int64_t share, Scratch<T> own) {
                           attendRows<T>({inputs, result, head}, share * rows,
                                         std::min((share + 1) * rows, query.size(2)), own);
                       });
    });
    return result;
}

std::vector<at::Tensor> pullBack(const Inputs &inputs, const Result &result, const at::Tensor &gradient) {
    std::vector<at::Tensor> found = emptyGradients(inputs);
    const at::Tensor scratch = scratchFor(inputs);
    withFloatOrDouble(gradient.scalar_type(), [&]<class T>(T) {
        forEachHead<T>({inputs.query, inputs.key, inputs.value, result.output, gradient, result.weights, found[0],
                        found[1], found[2]},
                       1, scratch, [&](int64_t head, int64_t /*share*/, Scratch<T> own) {
                           pullBackHead<T>({inputs, result, head},
                                           {{{gradient, head}, {found[0], head}, {found[1], head}, {found[2], head}}},
                                           own);
                       });
    });
    return found;
}

} // namespace blindspot::attention
