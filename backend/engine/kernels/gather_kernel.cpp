#include "core/text.h"
#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/gather_loops.h"
#include "engine/kernels/kernels.h"

#include <ATen/ops/empty.h>

namespace blindspot {
namespace {

class GatherKernel : public NodeKernel {
public:
    GatherKernel(const Program &program, const Node &node, bool usesLoops)
        : NodeKernel(program, node), inputs_(node.inputs()), isFused_(usesLoops && isFloatOrDouble(output().dtype)),
          points_(graph_[inputs_[Sources]].elements()), rowBytes_(output().size(1) * elementBytes()),
          chunkPoints_(std::max<int64_t>(std::min(points_ / LeastChunks, MostChunkBytes / rowBytes_), 1)) {}

    Cost cost() const override {
        Cost cost{.keptValues = {inputs_[Sources], inputs_[Targets]}, .sumsInPlace = true};
        if (needs(Rows))
            cost.keptValues.push_back(inputs_[Weights]);
        if (needs(Weights))
            cost.keptValues.push_back(inputs_[Rows]);
        for (const Position position : {Rows, Sources, Weights, Targets}) {
            const Value &input = graph_[inputs_[position]];
            if (input.dtype == at::kInt || !program_.placeholder(inputs_[position]).is_contiguous())
                cost.forwardScratch += input.dtype == at::kInt ? 2 * input.bytes() : input.bytes();
        }
        // A chunk's two sets of rows, or one set and what CUDA takes to sort it.
        cost.forwardScratch += isFused_ ? 0 : 2 * chunkPoints_ * rowBytes_;
        cost.backwardScratch = cost.forwardScratch + output().bytes(); // The gradient, made contiguous.
        const auto productBytes = static_cast<double>(points_ * rowBytes_);
        cost.forward = {0, productBytes + static_cast<double>(output().bytes())};
        cost.backward = {0, productBytes * ((needs(Rows) ? 1 : 0) + (needs(Weights) ? 1 : 0))};
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        const at::Tensor sums = inputs[Base].clone(at::MemoryFormat::Contiguous);
        add(linksIn(inputs), inputs[Weights], inputs[Rows], sums);
        if (pullback != nullptr) {
            inputs[Base].reset();
            if (!needs(Rows))
                inputs[Weights].reset();
            if (!needs(Weights))
                inputs[Rows].reset();
            *pullback = [this, kept = std::move(inputs)](Tensors gradients, GradientSink &sink) {
                backward(kept, gradients[0].contiguous(), sink);
            };
        }
        return {sums};
    }

private:
    enum Position : uint8_t { Rows, Sources, Weights, Base, Targets };

    static constexpr int64_t MostChunkBytes = 16 * MiB;
    static constexpr int64_t LeastChunks = 4;

    int64_t elementBytes() const { return static_cast<int64_t>(at::elementSize(output().dtype)); }
    bool needs(Position position) const { return program_.needsGradient(inputs_[position]); }
    at::Tensor chunkOf(const at::Tensor &byPoint, int64_t first) const {
        return byPoint.slice(0, first, first + chunkPoints_);
    }

    static RowLinks linksIn(const Tensors &inputs) {
        return {inputs[Sources].to(at::kLong).contiguous(), inputs[Targets].to(at::kLong).contiguous()};
    }

    void backward(const Tensors &kept, const at::Tensor &gradient, GradientSink &sink) const {
        const RowLinks links = linksIn(kept);
        if (needs(Rows)) {
            const at::Tensor layout = at::empty(graph_[inputs_[Rows]].sizes, at::kMeta);
            const at::Tensor sum = writableSum(sink.take(Rows), layout, gradient.options()).contiguous();
            add(links.reversed(), kept[Weights], gradient, sum);
            sink.add(Rows, sum);
        }
        if (needs(Weights))
            sink.add(Weights, dots(links, kept[Rows].contiguous(), gradient));
        if (needs(Base))
            sink.add(Base, gradient);
    }

    void add(const RowLinks &links, const at::Tensor &weights, const at::Tensor &givenRows,
             const at::Tensor &sums) const {
        const at::Tensor rows = givenRows.contiguous();
        if (isFused_) {
            addLinkedRows(links, weights.contiguous(), rows, sums);
            return;
        }
        for (int64_t first = 0; first < points_; first += chunkPoints_) {
            const at::Tensor products =
                rows.index_select(0, chunkOf(links.sources, first)).mul_(chunkOf(weights, first).unsqueeze(1));
            const at::Tensor targets = chunkOf(links.targets, first);
            // Each device has one of these two that adds in a fixed order.
            if (sums.is_cuda())
                sums.index_put_(c10::List<std::optional<at::Tensor>>{targets}, products, /*accumulate=*/true);
            else
                sums.index_add_(0, targets, products);
        }
    }

    at::Tensor dots(const RowLinks &links, const at::Tensor &rows, const at::Tensor &gradient) const {
        if (isFused_)
            return dotLinkedRows(links, rows, gradient);
        const at::Tensor all = rows.new_empty({points_});
        for (int64_t first = 0; first < points_; first += chunkPoints_) {
            const at::Tensor products = rows.index_select(0, chunkOf(links.sources, first))
                                            .mul_(gradient.index_select(0, chunkOf(links.targets, first)));
            chunkOf(all, first).copy_(products.sum(1));
        }
        return all;
    }

    std::vector<ValueId> inputs_;
    bool isFused_;
    int64_t points_;
    int64_t rowBytes_;
    int64_t chunkPoints_;
};

} // namespace

std::unique_ptr<Kernel> makeGatherKernel(const Program &program, const Node &node) {
    return node.is({"gather_add"}) ? std::make_unique<GatherKernel>(program, node, program.usesCpuLoops()) : nullptr;
}

std::unique_ptr<Kernel> makePortableGatherKernel(const Program &program, const Node &node) {
    return std::make_unique<GatherKernel>(program, node, /*usesLoops=*/false);
}

} // namespace blindspot
