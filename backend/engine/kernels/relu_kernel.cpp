#include "engine/gpu/cuda_module.h"
#include "engine/kernels/autograd_cost.h"
#include "engine/kernels/cpu_loops.h"
#include "engine/kernels/kernels.h"

#include <ATen/Parallel.h>
#include <ATen/ops/empty_like.h>

#include <bit>

namespace blindspot {
namespace {

using namespace relu;

constexpr int64_t BlocksPerTask = 32;

/// `output` may be `input`.
template <class T, bool HasAddend>
BLINDSPOT_FOR_EACH_ISA void reluLoop(const T *input, const T *addend, T *output, uint32_t *words, int64_t count) {
    for (int64_t block = 0; block < count; block += BlockElements, words += Lanes) {
        std::array<uint32_t, Lanes> bits{};
        const auto clampOne = [&](int64_t at, int64_t lane, uint32_t row) {
            const T value = HasAddend ? static_cast<T>(input[at] + addend[at]) : input[at];
            const auto kept = spread<BitsOf<T>>(passes(value));
            output[at] = std::bit_cast<T>(static_cast<BitsOf<T>>(std::bit_cast<BitsOf<T>>(value) & kept));
            bits[static_cast<size_t>(lane)] |= static_cast<uint32_t>(kept & 1U) << row;
        };
        if (block + BlockElements <= count) {
            for (uint32_t row = 0; row < Rows; ++row) {
#pragma omp simd
                for (int64_t lane = 0; lane < Lanes; ++lane)
                    clampOne(block + row * Lanes + lane, lane, row);
            }
        } else {
            for (int64_t at = block; at < count; ++at)
                clampOne(at, at % Lanes, static_cast<uint32_t>((at - block) / Lanes));
        }
        std::ranges::copy(bits, words);
    }
}

template <class Bits>
BLINDSPOT_FOR_EACH_ISA void applyMask(const Bits *input, Bits *output, const uint32_t *words, int64_t count) {
    for (int64_t start = 0; start < count; start += Lanes) {
        const uint32_t *blockWords = words + start / BlockElements * Lanes;
        const auto row = static_cast<uint32_t>(start % BlockElements / Lanes);
        const auto maskOne = [&](int64_t lane) {
            output[start + lane] = masked(input[start + lane], blockWords[lane], row);
        };
        if (start + Lanes <= count) {
#pragma omp simd
            for (int64_t lane = 0; lane < Lanes; ++lane)
                maskOne(lane);
        } else {
            for (int64_t lane = 0; start + lane < count; ++lane)
                maskOne(lane);
        }
    }
}

/// Calls `action` with the first element, the first mask word and the number of elements of each thread's share.
template <class Action> void forEachShare(int64_t elements, const Action &action) {
    at::parallel_for(0, blockCount(elements), BlocksPerTask, [&](int64_t begin, int64_t end) {
        action(begin * BlockElements, begin * Lanes, std::min(end * BlockElements, elements) - begin * BlockElements);
    });
}

/// The tensor, or a copy of it, with its elements in memory in the order that `strides` gives.
at::Tensor withStrides(at::Tensor tensor, at::IntArrayRef strides) {
    for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
        if (tensor.size(axis) > 1 && tensor.stride(axis) != strides[static_cast<size_t>(axis)])
            return tensor.new_empty_strided(tensor.sizes(), strides).copy_(tensor);
    }
    return tensor;
}

at::Tensor maskedGradient(at::Tensor gradient, const at::Tensor &mask, const Shape &strides) {
    gradient = withStrides(std::move(gradient), strides);
    const at::Tensor result = canOverwrite(gradient) ? gradient : at::empty_like(gradient);
    const auto *words = static_cast<const uint32_t *>(mask.const_data_ptr());
    withRealType(gradient.scalar_type(), [&]<class T>(T) {
        const auto *input = static_cast<const BitsOf<T> *>(gradient.const_data_ptr());
        auto *output = static_cast<BitsOf<T> *>(result.data_ptr());
        if (result.is_cuda())
            cudaModule().launch(threads::ApplyMask<BitsOf<T>>{input, output, words, result.numel()});
        else
            forEachShare(result.numel(), [&](int64_t first, int64_t word, int64_t count) {
                applyMask(input + first, output + first, words + word, count);
            });
    });
    return result;
}

/// All have one layout. `addend` may be undefined. Gives the mask.
at::Tensor reluInto(const at::Tensor &result, const at::Tensor &input, const at::Tensor &addend) {
    const at::Tensor mask = result.new_empty({blockCount(result.numel()) * Lanes}, at::kInt);
    auto *words = static_cast<uint32_t *>(mask.data_ptr());
    withRealType(result.scalar_type(), [&]<class T>(T) {
        const T *values = input.const_data_ptr<T>();
        const T *added = addend.defined() ? addend.const_data_ptr<T>() : nullptr;
        T *output = result.data_ptr<T>();
        if (result.is_cuda()) {
            cudaModule().launch(threads::Relu<T>{values, added, output, words, result.numel()});
            return;
        }
        forEachShare(result.numel(), [&](int64_t first, int64_t word, int64_t count) {
            if (added != nullptr)
                reluLoop<T, true>(values + first, added + first, output + first, words + word, count);
            else
                reluLoop<T, false>(values + first, nullptr, output + first, words + word, count);
        });
    });
    return mask;
}

class ReluKernel : public NodeKernel {
public:
    ReluKernel(const Program &program, const Node &node, bool usesOwnKernels)
        : NodeKernel(program, node), inputs_(node.inputs()),
          packsBits_(usesOwnKernels && (isFloatOrDouble(output().dtype) || output().dtype == at::kBFloat16)) {}

    Cost cost() const override {
        Cost cost = autogradCost(program_, node_);
        cost.keptValues = {};
        cost.keptBytes = packsBits_ ? blockCount(output().elements()) * BlockElements / 8 : output().elements();
        cost.overwritesInput = cost.reusesGradient = packsBits_;
        return cost;
    }

    Tensors run(Tensors inputs, Pullback *pullback) const override {
        return {packsBits_ ? runPacked(inputs, pullback) : runPortably(inputs, pullback)};
    }

private:
    void passBack(at::Tensor gradient, GradientSink &sink) const {
        if (inputs_.size() == 2 && program_.needsGradient(inputs_[1]))
            sink.add(1, gradient);
        if (program_.needsGradient(inputs_[0]))
            sink.add(0, std::move(gradient));
    }

    at::Tensor runPortably(const Tensors &inputs, Pullback *pullback) const {
        const at::Tensor result = inputs.size() == 2 ? inputs[0].add(inputs[1]).relu_() : inputs[0].relu();
        if (pullback != nullptr)
            *pullback = [this, isCut = result.le(0)](Tensors gradients, GradientSink &sink) {
                passBack(gradients[0].masked_fill(isCut, 0), sink);
            };
        return result;
    }

    at::Tensor runPacked(Tensors &inputs, Pullback *pullback) const {
        if (!inputs[0].is_non_overlapping_and_dense())
            inputs[0] = inputs[0].clone();
        const at::Tensor result = canOverwrite(inputs[0]) ? inputs[0] : at::empty_like(inputs[0]);
        const at::Tensor addend = inputs.size() == 2 ? withStrides(inputs[1], result.strides()) : at::Tensor();
        const at::Tensor mask = reluInto(result, inputs[0], addend);
        if (pullback != nullptr) {
            *pullback = [this, mask, strides = result.strides().vec()](Tensors gradients, GradientSink &sink) {
                passBack(maskedGradient(std::move(gradients[0]), mask, strides), sink);
            };
        }
        return result;
    }

    std::vector<ValueId> inputs_;
    bool packsBits_;
};

} // namespace

std::unique_ptr<Kernel> makeReluKernel(const Program &program, const Node &node) {
    return node.is({"relu", "_add_relu"}) ? std::make_unique<ReluKernel>(program, node, program.usesOwnKernels())
                                          : nullptr;
}

std::unique_ptr<Kernel> makePortableReluKernel(const Program &program, const Node &node) {
    return std::make_unique<ReluKernel>(program, node, /*usesOwnKernels=*/false);
}

} // namespace blindspot
