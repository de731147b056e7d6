#include "core/text.h"
#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/kernels.h"
#include "engine/kernels/sampler_loops.h"
#include "graph/operators.h"

#include <ATen/ops/grid_sampler_2d.h>
#include <ATen/ops/grid_sampler_2d_backward.h>

namespace blindspot {
namespace {

enum Position : uint8_t { Image, Grid, Weights };

constexpr int64_t LargestChunkBytes = 32 * MiB;
constexpr int64_t FewestChunks = 4;

at::Tensor withAdjacentChannels(const at::Tensor &image) {
    return image.stride(1) == 1 ? image : image.permute({0, 2, 3, 1}).contiguous().permute({0, 3, 1, 2});
}

class SamplerKernel : public NodeKernel {
public:
    SamplerKernel(const Program &program, const Node &node, bool usesOwnKernels)
        : NodeKernel(program, node), inputs_(node.inputs()),
          isFused_(usesOwnKernels && isFloatOrDouble(output().dtype)),
          sampleBytes_(output().bytes() * graph_[inputs_[Grid]].size(2)),
          chunkQueries_(
              std::max<int64_t>(output().size(1) / std::max(FewestChunks, sampleBytes_ / LargestChunkBytes), 1)) {}

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        const int64_t imageBytes = graph_[inputs_[Image]].bytes();
        cost.keptValues.assign(inputs_.begin() + (keepsImage() ? Image : Grid), inputs_.end());
        cost.sumsInPlace = true;
        if (isFused_) {
            cost.forwardScratch = program_.placeholder(inputs_[Image]).stride(1) == 1 ? 0 : imageBytes;
            cost.backwardScratch = output().bytes() + (keepsImage() ? cost.forwardScratch : 0);
        } else {
            cost.forwardScratch = 2 * sampleBytes_ / output().size(1) * chunkQueries_;
            cost.backwardScratch = 2 * cost.forwardScratch + imageBytes;
        }
        // Four scattered reads a sample, mostly from the caches.
        cost.forward = {0, static_cast<double>(sampleBytes_)};
        cost.backward = {0, cost.forward.bytes * ((needs(Image) ? 1.5 : 0) + (needsPoints() ? 1.5 : 0))};
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        inputs.resize(3);
        SamplerInputs sampler{inputs[Image], inputs[Grid], inputs[Weights], node_.literal("align_corners").toBool()};
        if (pullback != nullptr) {
            SamplerInputs kept = sampler;
            if (!keepsImage())
                kept.image.reset();
            *pullback = [this, kept](Tensors gradients, GradientSink &sink) {
                if (isFused_)
                    backwardFused(kept, gradients[0].contiguous(), sink);
                else
                    backwardInChunks(kept, gradients[0], sink);
            };
        }
        if (!isFused_)
            return {forwardInChunks(sampler)};
        sampler.image = withAdjacentChannels(sampler.image);
        return {fusedSampleSum(sampler)};
    }

private:
    bool needs(Position position) const {
        return position < inputs_.size() && program_.needsGradient(inputs_[position]);
    }
    bool needsPoints() const { return needs(Grid) || needs(Weights); }
    bool keepsImage() const { return needsPoints() || !isFused_; }

    void passPoints(std::pair<at::Tensor, at::Tensor> gradients, GradientSink &sink) const {
        if (needs(Grid))
            sink.add(Grid, std::move(gradients.first));
        if (needs(Weights))
            sink.add(Weights, std::move(gradients.second));
    }

    void backwardFused(SamplerInputs sampler, const at::Tensor &gradient, GradientSink &sink) const {
        if (needs(Image)) {
            const at::Tensor layout = withAdjacentChannels(program_.placeholder(inputs_[Image]));
            const at::Tensor sum = withAdjacentChannels(writableSum(sink.take(Image), layout, gradient.options()));
            addImageGradient(sampler, gradient, sum);
            sink.add(Image, sum);
        }
        if (needsPoints()) {
            sampler.image = withAdjacentChannels(sampler.image);
            passPoints(pointGradients(sampler, gradient), sink);
        }
    }

    at::Tensor chunkOf(const at::Tensor &byQuery, int64_t first) const {
        return byQuery.slice(1, first, first + chunkQueries_);
    }

    at::Tensor forwardInChunks(const SamplerInputs &sampler) const {
        const at::Tensor sums = sampler.image.new_empty(output().sizes);
        for (int64_t first = 0; first < sums.size(1); first += chunkQueries_) {
            const auto weights =
                sampler.weights.defined() ? std::optional(chunkOf(sampler.weights, first)) : std::nullopt;
            chunkOf(sums, first)
                .copy_(sampleSum(sampler.image, chunkOf(sampler.grid, first), weights, sampler.alignCorners));
        }
        return sums;
    }

    void backwardInChunks(const SamplerInputs &sampler, const at::Tensor &gradient, GradientSink &sink) const {
        const at::Tensor byPlace = sampler.grid.new_empty(sampler.grid.sizes());
        const at::Tensor byWeight = sampler.grid.new_empty(sampler.grid.sizes().slice(0, 3));
        for (int64_t first = 0; first < gradient.size(1); first += chunkQueries_) {
            const at::Tensor grid = chunkOf(sampler.grid, first);
            const at::Tensor byQuery = chunkOf(gradient, first).transpose(1, 2).unsqueeze(3);
            const at::Tensor bySample = sampler.weights.defined()
                                            ? byQuery.mul(chunkOf(sampler.weights, first).unsqueeze(1))
                                            : byQuery.expand({-1, -1, -1, grid.size(2)});
            auto [byImage, byGrid] = at::grid_sampler_2d_backward(bySample, sampler.image, grid, 0, 0,
                                                                  sampler.alignCorners, {needs(Image), true});
            chunkOf(byPlace, first).copy_(byGrid);
            if (needs(Image))
                sink.add(Image, std::move(byImage));
            if (needs(Weights))
                chunkOf(byWeight, first)
                    .copy_(at::grid_sampler_2d(sampler.image, grid, 0, 0, sampler.alignCorners).mul_(byQuery).sum(1));
        }
        passPoints({byPlace, byWeight}, sink);
    }

    std::vector<ValueId> inputs_;
    bool isFused_;
    int64_t sampleBytes_;
    int64_t chunkQueries_;
};

} // namespace

std::unique_ptr<Kernel> makeSamplerKernel(const Program &program, const Node &node) {
    return node.is({"sample_sum"}) ? std::make_unique<SamplerKernel>(program, node, program.usesOwnKernels()) : nullptr;
}

std::unique_ptr<Kernel> makePortableSamplerKernel(const Program &program, const Node &node) {
    return std::make_unique<SamplerKernel>(program, node, /*usesOwnKernels=*/false);
}

} // namespace blindspot
