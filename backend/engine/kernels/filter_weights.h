#pragma once

#include "graph/convolution.h"

#include <functional>
#include <memory>

namespace blindspot {

/// What computes a convolution on the CPU. Each reads the weights in a layout of its own.
enum class Routine : uint8_t { Winograd, Product, Depthwise, OneDnn, Aten };

/// The constant weights of a two-dimensional convolution on the CPU, shared by all calls that use them, whatever the
/// size of their input. They are held only in the layouts that those read.
class FilterWeights {
public:
    struct Layout {
        Routine routine = Routine::Aten;
        bool isBackward = false;
        Shape variant; ///< Whatever else tells it from other layouts.
        std::function<at::Tensor(const at::Tensor &plain)> arrange;
        at::Tensor held;
    };
    using LayoutInUse = std::shared_ptr<Layout>;

    explicit FilterWeights(at::Tensor plain) : sizes_(plain.sizes().vec()), source_(std::move(plain)) {}

    const Shape &sizes() const { return sizes_; }
    at::ScalarType type() const { return source_.scalar_type(); }
    int64_t bytes() const { return elementCount(sizes_) * static_cast<int64_t>(at::elementSize(type())); }

    /// The one like `wanted` that is in use, or else that. A layout is freed with its last user.
    LayoutInUse use(Layout wanted);
    at::Tensor read(Layout &layout) const;

    /// Makes the forward layouts that are in use, and frees the plain weights if they can be had back from one.
    void layOutForward();
    /// Otherwise a backward layout is made each time that it is read, with the same bits.
    void keepBackward(bool keeps);
    /// Of the backward layouts in use: all, or those that are held now.
    int64_t backwardBytes(bool onlyHeld) const;

private:
    std::vector<LayoutInUse> inUse() const;
    at::Tensor plain() const;

    Shape sizes_;
    at::Tensor source_; ///< A forward layout, from which the others are made.
    Routine sourceRoutine_ = Routine::Aten;
    std::vector<std::weak_ptr<Layout>> layouts_;
    bool keepsBackward_ = true;
};

} // namespace blindspot
