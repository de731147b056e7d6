#include "engine/call_trial.h"

#include "engine/seed.h"

#include <ATen/core/grad_mode.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>
#include <ATen/ops/zeros.h>

#include <numeric>

namespace blindspot {
namespace {

constexpr int64_t Period = 8191; ///< A prime, so that the numbers do not repeat along an axis.
constexpr int64_t MostSamples = 16384;

/// Odd multiples of 1/2048 between -1 and 1. With so few digits a sampling position is exact however it is worked out,
/// so rounding cannot put it in another cell.
at::Tensor madeUpNumbers(int64_t count, uint64_t seed) {
    at::Tensor numbers = at::empty({count}, at::kFloat);
    const std::span elements(numbers.data_ptr<float>(), static_cast<size_t>(count));
    for (uint64_t index = 0; float &number : elements)
        number = static_cast<float>(deriveSeed(seed, index++) % 2048 * 2 + 1) / 2048 - 1;
    return numbers;
}

/// Whole numbers may be indices, so they are zero.
at::Tensor madeUp(const Value &value, const Shape &strides, at::Device device, uint64_t seed) {
    at::Tensor tensor = at::empty_strided(value.sizes, strides, at::device(device).dtype(value.dtype));
    const int64_t count = static_cast<int64_t>(tensor.storage().nbytes()) / tensor.element_size();
    const at::Tensor memory = tensor.as_strided({count}, {1});
    if (count == 0 || at::isIntegralType(value.dtype, /*includeBool=*/false)) {
        memory.zero_();
        return tensor;
    }
    at::Tensor numbers = madeUpNumbers(std::min(count, Period), seed);
    numbers = (value.dtype == at::kBool ? numbers.gt(0) : numbers.to(value.dtype)).to(device);
    const int64_t rest = count % numbers.numel();
    memory.narrow(0, 0, count - rest).view({-1, numbers.numel()}).copy_(numbers);
    if (rest > 0)
        memory.narrow(0, count - rest, rest).copy_(numbers.narrow(0, 0, rest));
    return tensor;
}

/// The same elements whatever the strides. A step that shares no factor with the sizes reaches along every axis.
at::Tensor samplesOf(const at::Tensor &tensor) {
    if (!tensor.defined() || tensor.numel() == 0)
        return at::zeros({1}, at::kDouble);
    int64_t step = tensor.numel() / MostSamples + 1;
    while (std::gcd(step, tensor.numel()) != 1)
        ++step;
    const at::Tensor taken = tensor.take(at::arange(0, tensor.numel(), step, tensor.options().dtype(at::kLong))).cpu();
    constexpr double ForNotANumber = 3;
    return (taken.is_complex() ? taken.abs() : taken).to(at::kDouble).nan_to_num(ForNotANumber, 2, -2);
}

Strides keepSamples(const Tensors &tensors, Tensors &samples) {
    Strides strides;
    for (const at::Tensor &tensor : tensors) {
        samples.push_back(samplesOf(tensor));
        strides.push_back(tensor.defined() ? std::optional(tensor.strides().vec()) : std::nullopt);
    }
    return strides;
}

} // namespace

bool CallTrial::agreesWith(const CallTrial &reference, double tolerance) const {
    const auto size = [](const at::Tensor &tensor) { return tensor.norm().item<double>(); };
    // A result that is zero on paper is all rounding, in the last digits of the call's other results.
    double least = 0;
    for (const at::Tensor &expected : reference.samples)
        least = std::max(least, tolerance * size(expected));
    return std::ranges::equal(samples, reference.samples, [&](const at::Tensor &found, const at::Tensor &expected) {
        return size(found.sub(expected)) <= tolerance * std::max(size(expected), least);
    });
}

at::Tensor trialInput(const Program &program, const Node &node, size_t position, const Shape &strides) {
    const Value &value = program.graph()[node.inputs().at(position)];
    if (value.constant.defined() && at::isIntegralType(value.dtype, /*includeBool=*/true))
        return value.constant;
    return madeUp(value, strides, program.device(), position);
}

CallTrial runTrial(const Program &program, const Node &node, const Kernel &kernel, const CallLayout &layout) {
    const at::NoGradGuard onlyKernelsRecord;
    const Graph &graph = program.graph();
    Tensors inputs;
    for (const std::optional<Shape> &strides : layout.inputs) {
        const size_t position = inputs.size();
        inputs.push_back(strides && kernel.readsInput(position) ? trialInput(program, node, position, *strides)
                                                                : at::Tensor());
    }
    CallTrial trial;
    Pullback pullback;
    trial.outputs =
        keepSamples(kernel.run(std::move(inputs), layout.outputGradients.empty() ? nullptr : &pullback), trial.samples);
    if (layout.outputGradients.empty())
        return trial;

    uint64_t seed = layout.inputs.size();
    Tensors gradients;
    for (const std::optional<Shape> &strides : layout.outputGradients) {
        const Value &output = graph[node.outputs.at(gradients.size())];
        gradients.push_back(strides ? madeUp(output, *strides, program.device(), seed++) : at::Tensor());
    }
    Tensors sums(layout.inputs.size());
    if (layout.sum)
        sums[0] = madeUp(graph[node.input()], *layout.sum, program.device(), seed);
    std::vector<size_t> places(sums.size());
    std::iota(places.begin(), places.end(), 0);
    SummingSink sink(sums, places);
    pullback(std::move(gradients), sink);
    trial.inputGradients = keepSamples(sums, trial.samples);
    return trial;
}

} // namespace blindspot
