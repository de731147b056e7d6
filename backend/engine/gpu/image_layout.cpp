#include "engine/gpu/image_layout.h"

#include "engine/gpu/cuda_module.h"
#include "engine/kernels/convolver.h"
#include "engine/out_of_memory.h"

#include <ATen/ops/conv2d.h>
#include <ATen/ops/empty.h>

#include <algorithm>

namespace blindspot {
namespace {

/// The convolutions of a graph that have the same sizes and settings.
struct AlikeConvolutions {
    Convolution settings;
    Shape inputSizes;
    Shape weightSizes;
    at::ScalarType type;
    int count = 0;
    double products = 0;
};

std::vector<AlikeConvolutions> largestConvolutions(const Graph &graph) {
    constexpr size_t MostTimed = 8;
    std::vector<AlikeConvolutions> all;
    for (const Node &node : graph.nodes) {
        const std::optional<Convolution> settings = Convolution::of(graph, node);
        if (!settings || settings->isTransposed || graph[node.input()].rank() != 4 ||
            graph[node.input()].elements() == 0)
            continue;
        const Value &input = graph[node.input()];
        const Value &weight = graph[node.tensor("weight")];
        auto known = std::ranges::find_if(all, [&](const AlikeConvolutions &other) {
            return other.settings == *settings && other.inputSizes == input.sizes && other.weightSizes == weight.sizes;
        });
        if (known == all.end())
            known = all.insert(known, {*settings, input.sizes, weight.sizes, input.dtype});
        ++known->count;
        known->products += static_cast<double>(graph[node.output()].elements()) *
                           static_cast<double>(weight.elements()) / static_cast<double>(weight.size(0));
    }
    std::ranges::stable_sort(all, std::greater(), &AlikeConvolutions::products);
    all.resize(std::min(all.size(), MostTimed));
    return all;
}

/// Forwards and backwards, for all of them.
double secondsToConvolve(const AlikeConvolutions &alike, at::MemoryFormat format, at::Device gpu) {
    const auto filled = [&](const Shape &sizes) {
        return at::empty(sizes, at::device(gpu).dtype(alike.type), format).fill_(0.1);
    };
    const at::Tensor weight = filled(alike.weightSizes);
    const Convolution &settings = alike.settings;
    const auto convolve = [&] { // The input is made anew, so that this holds no more than a step would.
        const at::Tensor output = at::conv2d(filled(alike.inputSizes), weight, {}, settings.stride, settings.padding,
                                             settings.dilation, settings.groups);
        convolutionInputGradient(output, weight, settings, alike.inputSizes, format);
    };
    convolve(); // cuDNN picks and loads its code.
    return alike.count * std::min(cudaModule().secondsOf(convolve), cudaModule().secondsOf(convolve));
}

} // namespace

Layout fastestImageLayout(const Graph &graph, at::Device gpu) {
    // The sampler wants the channels last, and timings spread, so a small gain is none.
    constexpr double ClearGain = 0.9;
    if (const char *chosen = std::getenv("BLINDSPOT_LAYOUT")) { // NOLINT(concurrency-mt-unsafe)
        if (chosen != std::string_view("channels-first") && chosen != std::string_view("channels-last"))
            throw BadInput("BLINDSPOT_LAYOUT must be channels-first or channels-last.");
        return chosen == std::string_view("channels-first") ? Layout::Contiguous : Layout::ChannelsLast;
    }
    double withChannelsFirst = 0;
    double withChannelsLast = 0;
    try {
        for (const AlikeConvolutions &alike : largestConvolutions(graph)) {
            withChannelsFirst += secondsToConvolve(alike, at::MemoryFormat::Contiguous, gpu);
            withChannelsLast += secondsToConvolve(alike, at::MemoryFormat::ChannelsLast, gpu);
            cudaModule().emptyCache();
        }
    } catch (const c10::Error &error) {
        if (!isOutOfMemory(error))
            throw;
        return Layout::ChannelsLast; // The plan will say what is needed.
    }
    return withChannelsFirst < ClearGain * withChannelsLast ? Layout::Contiguous : Layout::ChannelsLast;
}

} // namespace blindspot
