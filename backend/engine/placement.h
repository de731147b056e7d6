#pragma once

#include "engine/kernel.h"

#include <map>
#include <set>

namespace blindspot {

class FilterWeights;

enum class KernelSet : uint8_t {
    Fastest,  ///< Lean rules, with loops and CUDA kernels of our own.
    Portable, ///< Lean rules in ATen calls alone, as on a GPU that our kernels were not built for.
    Autograd  ///< No rules: what PyTorch would do.
};

/// As in "aten::silu in module 'stem'". A call has one name for all views and frames.
std::string callName(const Node &node);
using CallNames = std::set<std::string>;

/// How a model lies on its device. All programs that are made from its graph share this, and with it the weights.
class Placement {
public:
    /// `plainCalls` take the plain route, even where there is a faster one.
    Placement(at::Device device, KernelSet kernels, CallNames plainCalls = {})
        : device_(device), kernels_(kernels), plainCalls_(std::move(plainCalls)) {}

    /// Moves the graph's constants to the device. Weights that only our convolutions read leave the graph.
    void takeWeights(Graph &graph);

    at::Device device() const { return device_; }
    KernelSet kernels() const { return kernels_; }
    Layout imageLayout() const { return imageLayout_; }
    bool isPlain(const Node &node) const;
    /// Null unless those weights have been taken.
    std::shared_ptr<FilterWeights> filterOf(ValueId weight) const;

    /// Each does what the FilterWeights function of that name does, for all of them.
    void layOutForward() const;
    void keepBackward(bool keeps) const;
    int64_t backwardBytes(bool onlyHeld) const;

private:
    void takeFilters(Graph &graph);

    at::Device device_;
    KernelSet kernels_;
    CallNames plainCalls_;
    Layout imageLayout_ = Layout::ChannelsLast;
    std::map<ValueId, std::shared_ptr<FilterWeights>> filters_;
};

/// For a convolution's weights, or a linear layer's.
std::shared_ptr<FilterWeights> filterWeightsOf(const at::Tensor &weight);

} // namespace blindspot
