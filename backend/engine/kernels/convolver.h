#pragma once

#include "engine/kernels/filter.h"

namespace blindspot {

/// One two-dimensional convolution on the CPU with constant weights, for inputs of one size.
class Convolver {
public:
    Convolver(std::shared_ptr<FilterWeights> weights, Convolution settings, Shape inputSizes, Ties ties);

    /// Must be called before backward().
    void prepareBackward();

    at::Tensor forward(const at::Tensor &input, const at::Tensor &bias) const;
    /// The input's gradient, plus `sum` if that is defined. It may overwrite `sum`.
    at::Tensor backward(const at::Tensor &outputGradient, at::Tensor sum) const;

    bool sumsInPlace() const { return route_ == Route::Flipped || route_ == Route::Depthwise; }
    /// Turns the cost of the direct sum into that of the routines that were picked.
    void adjust(Cost &cost) const;

private:
    /// How the input's gradient is computed.
    enum class Route : uint8_t {
        Flipped,  ///< With stride 1 it is itself a convolution, with the weights flipped and transposed.
        SubPixel, ///< Each offset within the stride becomes channels, which fills the vectors when there are few.
                  ///< Taps that tile the input then make one product.
        Depthwise,
        Library
    };

    at::Tensor fromSubPixels(at::Tensor subPixels) const;

    std::shared_ptr<FilterWeights> weights_;
    Convolution settings_;
    Shape inputSizes_;
    Route route_ = Route::Library;
    Filter forward_;
    std::optional<Filter> backward_;
    FilterWeights::LayoutInUse libraryWeights_; ///< For Route::Library, which has no backward filter.
};

/// The gradient of any convolution's input, from its weights and the input's size alone.
at::Tensor convolutionInputGradient(const at::Tensor &outputGradient, const at::Tensor &weight,
                                    const Convolution &settings, const Shape &inputSizes, at::MemoryFormat format);

} // namespace blindspot
