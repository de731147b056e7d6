#include "checks.h"

#include "attack/pixels.h"
#include "core/text.h"
#include "engine/engine.h"
#include "engine/gpu/cuda_module.h"
#include "engine/kernels/sampler_loops.h"

#include <ATen/ops/randint.h>
#include <ATen/ops/randn.h>

#include <sstream>

namespace blindspot {
namespace {

using Computation = std::function<Tensors(at::Device)>;

/// The largest difference, as a share of the largest value. Not-a-number must be in the same places.
double errorOf(const at::Tensor &actual, const at::Tensor &expected) {
    const at::Tensor ours = actual.cpu().to(at::kDouble);
    const at::Tensor theirs = expected.to(at::kDouble);
    if (!ours.isnan().equal(theirs.isnan()))
        return INFINITY;
    return ours.sub(theirs).nan_to_num(0).abs().max().item<double>() / theirs.nan_to_num(0).abs().max().item<double>();
}

void compare(const std::string &name, const Computation &compute, double tolerance, const Device &gpu, Checks &checks) {
    const Tensors expected = compute(at::kCPU);
    const Tensors actual = compute(gpu.torchDevice());
    bool holds = true;
    double worst = 0;
    for (size_t index = 0; index < expected.size(); ++index) {
        const double error = errorOf(actual.at(index), expected[index]);
        holds = holds && error <= tolerance;
        worst = std::max(worst, error);
    }
    std::ostringstream line;
    line << name << ": off by " << worst << ", of " << tolerance << " allowed";
    checks.require(holds, line.str());
}

at::Tensor copyOn(at::Device device, const at::Tensor &tensor) {
    return tensor.defined() ? tensor.to(device, tensor.scalar_type(), false, /*copy=*/true) : tensor;
}

class KeptGradient : public GradientSink {
public:
    void add(size_t /*position*/, at::Tensor given) override { gradient = std::move(given); }
    at::Tensor take(size_t /*position*/) override { return {}; }

    at::Tensor gradient;
};

/// Its size is no multiple of a mask's block.
Computation reluComputation(at::ScalarType type, bool hasAddend) {
    const Shape sizes{2, 37, 61, 53};
    const auto drawn = [&] { return at::randn(sizes).to(type).contiguous(at::MemoryFormat::ChannelsLast); };
    Tensors inputs{drawn()};
    inputs[0][0][1][2].fill_(0);
    inputs[0][1][2][3][4].fill_(NAN);
    if (hasAddend)
        inputs.push_back(drawn());
    return [=, slope = drawn()](at::Device device) {
        Graph graph;
        std::vector<Argument> arguments;
        Tensors given;
        for (const at::Tensor &input : inputs) {
            arguments.push_back(Argument::tensor(graph.inputs.emplace_back(graph.addValue(type, sizes))));
            given.push_back(copyOn(device, input));
        }
        if (hasAddend)
            arguments.push_back(Argument::of(1));
        graph.output = graph.addCall(hasAddend ? "aten::_add_relu.Tensor" : "aten::relu", arguments,
                                     graph.addValue(type, sizes), "");
        const Program program(graph, std::vector(inputs.size(), true), {device, KernelSet::Fastest});
        Pullback pullback;
        const at::Tensor output = program.kernel(0).run(std::move(given), &pullback).front();
        KeptGradient sink;
        pullback({copyOn(device, slope)}, sink);
        return Tensors{output, sink.gradient};
    };
}

/// Some points lie outside the image, and one is not finite.
Computation sampler(at::ScalarType type, int64_t channels, bool hasWeights) {
    const at::Tensor image = at::randn({3, 29, 50, channels}, type).permute({0, 3, 1, 2});
    // The grid's steps keep points off the pixels' edges, where rounding would choose between two gradients.
    const at::Tensor grid = at::randint(-2400, 2400, {3, 700, 9, 2}, type).add_(0.37).div_(2048);
    grid[1][5][2][0].fill_(NAN);
    const at::Tensor weights = hasWeights ? at::randn({3, 700, 9}, type) : at::Tensor();
    return [=, slope = at::randn({3, 700, channels}, type)](at::Device device) {
        const SamplerInputs inputs{copyOn(device, image), copyOn(device, grid), copyOn(device, weights), !hasWeights};
        const at::Tensor byImage = copyOn(device, image);
        addImageGradient(inputs, copyOn(device, slope), byImage);
        const auto [byPlace, byWeight] = pointGradients(inputs, copyOn(device, slope));
        return Tensors{fusedSampleSum(inputs), byImage, byPlace, byWeight};
    };
}

Computation attackUpdate(bool givesPixels) {
    constexpr int Height = 403;
    constexpr int Width = 810;
    std::vector<uint8_t> levels(size_t{3} * Height * Width);
    std::ranges::generate(levels, [next = 0U]() mutable { return (next += 2654435761U) >> 24U; });
    const Frame frame{{"view"}, {{1, Height, Width, 3}, levels}};
    const at::Tensor given = at::randn({1, Height, Width, 3}).permute({0, 3, 1, 2});
    given[0][1][300][300].fill_(NAN);
    return [=](at::Device device) {
        const std::vector<SelectedView> views = selectedViews(frame, {{}, {{"view", 100, 200, 710, 203}}}, device);
        const HeatmapBuilder largest(frame, device);
        const HeatmapBuilder means(frame, device);
        Tensors gradients{copyOn(device, given)};
        const Screening screening = screenGradients(gradients, views, largest).front();
        const at::Tensor pixels = toPixels(views[0].bytes, at::kFloat);
        for (int step = 0; step < 2; ++step)
            stepUp(pixels, gradients[0], views[0], 5.0 / 255, 8.0 / 255, means);
        if (givesPixels)
            return Tensors{gradients[0], pixels, largest.cellsOf(0), given.new_full({}, screening.nonFinite)};
        return Tensors{means.cellsOf(0), given.new_full({}, screening.magnitudeSum)};
    };
}

} // namespace

void checkKernels(const Device &gpu, Checks &checks) {
    checks.require(gpuRunsOurKernels(), "our kernels run on " + gpu.gpuName() + " " + cudaModule().kernelProblem());
    if (checks.hasFailed)
        return;
    for (const at::ScalarType type : {at::kFloat, at::kDouble, at::kBFloat16}) {
        const std::string name = lowerCase(c10::toString(type));
        compare("ReLU, " + name, reluComputation(type, false), 0, gpu, checks);
        compare("add and ReLU, " + name, reluComputation(type, true), 0, gpu, checks);
        for (const int64_t channels : type != at::kBFloat16 ? Shape{32, 7} : Shape())
            compare("sampler, " + name + ", " + std::to_string(channels) + " channels",
                    sampler(type, channels, channels == 32), type == at::kFloat ? 2e-5 : 1e-12, gpu, checks);
    }
    compare("attack update", attackUpdate(true), 0, gpu, checks);
    compare("attack update's sums", attackUpdate(false), 1e-6, gpu, checks);
}

} // namespace blindspot
