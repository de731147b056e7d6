#include "graph/fuser.h"
#include "graph/operators.h"
#include "graph/passes.h"

#include <algorithm>
#include <numeric>

namespace blindspot {
namespace {

constexpr int64_t FewestChannels = 4;

/// Samples seen as [N, C, ...], where the further axes count through the points of one or more grid_sample calls.
struct Samples {
    std::vector<const Node *> calls; ///< With several, their points follow each other along the last axis.
    Shape sizes;
};

class SamplerFuser : public Fuser {
public:
    using Fuser::Fuser;

private:
    bool isBilinearSample(const Node &node) const {
        if (!node.is({"grid_sampler", "grid_sampler_2d"}))
            return false;
        const Value &image = graph_[node.input()];
        return image.rank() == 4 && image.size(1) >= FewestChannels && graph_[node.output()].elements() > 0 &&
               image.dtype == graph_[node.tensor("grid")].dtype && node.literal("interpolation_mode").toInt() == 0 &&
               node.literal("padding_mode").toInt() == 0;
    }

    /// Looks through reshapes that keep N and C apart, and through the joining of a pyramid's levels.
    std::optional<Samples> samplesIn(ValueId value) const {
        const Shape sizes = graph_[value].sizes;
        const Node *node = soleProducer(value);
        while (node != nullptr && node->is({"reshape"}))
            node = soleProducer(node->input());
        if (node == nullptr || sizes.size() < 3 || graph_[node->output()].rank() < 4 ||
            !std::equal(sizes.begin(), sizes.begin() + 2, graph_[node->output()].sizes.begin()))
            return {};
        if (isBilinearSample(*node))
            return Samples{{node}, sizes};

        const Value &joined = graph_[node->output()];
        if (!node->is({"stack", "cat"}) ||
            sizes != Shape{joined.size(0), joined.size(1), joined.size(2), sizes.back()} ||
            (node->literal("dim").toInt() + joined.rank()) % joined.rank() != 3)
            return {};
        Samples samples{{}, sizes};
        for (const ValueId level : node->inputs()) {
            const Node *call = soleProducer(level);
            if (call == nullptr || !isBilinearSample(*call) || graph_[level].dtype != joined.dtype)
                return {};
            samples.calls.push_back(call);
        }
        return samples;
    }

    /// The samples and their weights, if `node` multiplies them by something that is the same for all channels.
    std::optional<std::pair<Samples, ValueId>> weightedSamples(const Node *node) const {
        if (node == nullptr || !node->is({"mul"}) || node->inputs().size() != 2)
            return {};
        const Value &product = graph_[node->output()];
        for (const size_t side : {0U, 1U}) {
            const ValueId weights = node->inputs()[1 - side];
            const int64_t channelAxis = graph_[weights].rank() - product.rank() + 1;
            const auto samples = samplesIn(node->inputs()[side]);
            if (samples && samples->sizes == product.sizes && graph_[weights].dtype == product.dtype &&
                graph_[node->inputs()[side]].dtype == product.dtype &&
                (channelAxis < 0 || graph_[weights].size(channelAxis) == 1))
                return std::pair(*samples, weights);
        }
        return {};
    }

protected:
    bool fuse(const Node &node) override {
        module_ = node.module;
        if (isBilinearSample(node)) {
            finish(node, sampleSumOf(node, graph_[node.output()].sizes, NoValue, {}));
            return true;
        }
        Shape summed;
        const Node *product = &node;
        if (node.is({"sum"}) && graph_[node.input()].dtype == graph_[node.output()].dtype) {
            product = soleProducer(node.input());
            for (const int64_t axis : node.integers("dim"))
                summed.push_back(axis < 0 ? axis + graph_[node.input()].rank() : axis);
            if (summed.empty() || std::ranges::min(summed) < 2)
                return false;
        }
        const auto weighted = weightedSamples(product);
        if (!weighted || (weighted->first.calls.size() > 1 && summed != Shape{3}))
            return false;
        finish(node, sumOverLevels(weighted->first, weighted->second, summed));
        return true;
    }

private:
    ValueId sumOverLevels(const Samples &samples, ValueId weights, const Shape &summed) {
        Shape weightSizes = samples.sizes;
        weightSizes[1] = 1;
        if (graph_[weights].sizes != weightSizes)
            weights =
                call("aten::expand", {Argument::tensor(weights), Argument::of(weightSizes)}, weights, weightSizes);
        if (samples.calls.size() == 1)
            return sampleSumOf(*samples.calls.front(), samples.sizes, weights, summed);
        ValueId total = NoValue;
        int64_t start = 0;
        for (const Node *level : samples.calls) {
            const Shape sizes = graph_[level->output()].sizes;
            weightSizes[3] = sizes[3];
            const ValueId share =
                call("aten::slice.Tensor",
                     {Argument::tensor(weights), Argument::of(3), Argument::of(start), Argument::of(start + sizes[3])},
                     weights, weightSizes);
            const ValueId part = sampleSumOf(*level, sizes, share, summed);
            total = total == NoValue ? part
                                     : call("aten::add.Tensor", {Argument::tensor(total), Argument::tensor(part)}, part,
                                            graph_[part].sizes);
            start += sizes[3];
        }
        return total;
    }

    /// [N, Q, C], where Q counts through the axes of `sizes` after C that are not `summed`.
    ValueId sampleSumOf(const Node &sample, const Shape &sizes, ValueId weights, const Shape &summed) {
        Shape order(sizes.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_partition(order,
                                      [&](int64_t axis) { return std::ranges::find(summed, axis) == summed.end(); });
        int64_t points = 1;
        for (const int64_t axis : summed)
            points *= sizes[static_cast<size_t>(axis)];
        const int64_t queries = elementCount(std::span(sizes).subspan(2)) / points;

        // The grid is shaped like the weights, with a last axis for x and y.
        Shape gridSizes = sizes;
        gridSizes[1] = 1;
        gridSizes.push_back(2);
        Shape gridOrder = order;
        gridOrder.push_back(std::ssize(order));
        ValueId grid =
            graph_.addPermute(graph_.addReshape(sample.tensor("grid"), gridSizes, module_), gridOrder, module_);
        grid = graph_.addReshape(grid, {sizes[0], queries, points, 2}, module_);
        if (weights != NoValue)
            weights =
                graph_.addReshape(graph_.addPermute(weights, order, module_), {sizes[0], queries, points}, module_);
        return call("blindspot::sample_sum",
                    {Argument::tensor(sample.input()), Argument::tensor(grid), Argument::tensor(weights),
                     Argument::of(sample.literal("align_corners"))},
                    sample.input(), {sizes[0], queries, sizes[1]});
    }

    ValueId call(std::string_view op, std::vector<Argument> arguments, ValueId typeLike, Shape sizes) {
        return graph_.addCall(op, std::move(arguments), graph_.addValue(graph_[typeLike].dtype, std::move(sizes)),
                              module_);
    }

    void finish(const Node &replaced, ValueId sums) {
        const ValueId channelsFirst = graph_.addPermute(sums, {0, 2, 1}, module_);
        graph_.addCall("aten::reshape",
                       {Argument::tensor(channelsFirst), Argument::of(graph_[replaced.output()].sizes)},
                       replaced.output(), module_);
    }

    std::string module_;
};

} // namespace

void fuseSamplers(Graph &graph) {
    registerOperators();
    SamplerFuser(graph).run();
}

} // namespace blindspot
