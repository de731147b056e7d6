#pragma once

#include "graph/graph.h"

#include <functional>
#include <memory>

namespace blindspot {

/// Where a backward rule puts the gradients of its node's inputs. Positions follow Node::inputs().
class GradientSink {
public:
    virtual ~GradientSink() = default;

    virtual void add(size_t position, at::Tensor gradient) = 0;
    /// Hands over what the input has received so far, if anything, so that a rule can sum into it and add() it back.
    virtual at::Tensor take(size_t position) = 0;
};

/// Sums the gradient of the input at each position into `sums[places[position]]`.
class SummingSink : public GradientSink {
public:
    SummingSink(Tensors &sums, const std::vector<size_t> &places) : sums_(sums), places_(places) {}

    void add(size_t position, at::Tensor gradient) override;
    at::Tensor take(size_t position) override { return std::move(sums_[places_[position]]); }

private:
    Tensors &sums_;
    const std::vector<size_t> &places_;
};

/// Runs once, and owns all that the forward pass kept for it. An output that got no gradient has an undefined one.
using Pullback = std::function<void(Tensors outputGradients, GradientSink &sink)>;

struct Work {
    double flops = 0;
    double bytes = 0; ///< Read and written.

    Work &operator+=(const Work &other) {
        flops += other.flops;
        bytes += other.bytes;
        return *this;
    }
};

enum class Layout : uint8_t { Contiguous, ChannelsLast, LikeInput };

/// What a kernel will take, worked out from shapes alone.
struct Cost {
    std::vector<ValueId> keptValues; ///< Inputs and outputs that the pullback holds on to.
    int64_t keptBytes = 0;           ///< What it holds besides.
    int64_t forwardScratch = 0;
    int64_t backwardScratch = 0;
    bool isView = false;          ///< The outputs live in the first input's memory.
    bool overwritesInput = false; ///< The output takes the first input's memory, if nothing else holds that.
    bool reusesGradient = false;  ///< Inputs as large as the output get its gradient's memory.
    bool sumsInPlace = false;     ///< The pullback sums the first input's gradient into GradientSink::take().
    Layout outputLayout = Layout::Contiguous;
    Shape outputStrides;             ///< For an output that has none of those layouts.
    int64_t backwardWeightBytes = 0; ///< Of the weights that the pullback reads in a layout of its own.
    Work forward;
    Work backward;
};

/// Runs one node forwards and backwards. Kernels get their inputs by value, and may overwrite those that they own.
class Kernel {
public:
    virtual ~Kernel() = default;

    virtual Cost cost() const = 0;
    /// False for a constant that the kernel has made its own copy of. It may then be given an undefined tensor.
    virtual bool readsInput(size_t /*position*/) const { return true; }
    /// Sets `*pullback`, unless that is null.
    virtual Tensors run(Tensors inputs, Pullback *pullback) const = 0;
};

/// True if nothing else can see the tensor's memory, and it has no gaps or repeats.
bool canOverwrite(const at::Tensor &tensor);

/// `sum`, or a copy of it, that may be overwritten. If it is undefined, zeros that are laid out as `layout` is.
at::Tensor writableSum(at::Tensor sum, const at::Tensor &layout, const at::TensorOptions &options);

} // namespace blindspot
