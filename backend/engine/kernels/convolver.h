#pragma once

#include "engine/kernels/filter.h"

namespace blindspot {

/// One two-dimensional convolution on the CPU with constant weights, for inputs of one size.
/// Its weights are laid out once, for each direction.
class Convolver {
public:
    Convolver(const at::Tensor &weight, Convolution settings, Shape inputSizes, Ties ties);

    bool serves(const Convolution &settings, const Shape &inputSizes, Ties ties) const {
        return settings == settings_ && inputSizes == inputSizes_ && ties == ties_;
    }
    /// Must be called before backward(), with the same weights. Safe to call again.
    void prepareBackward(const at::Tensor &weight);

    at::Tensor forward(const at::Tensor &input, const at::Tensor &bias) const;
    /// The input's gradient, plus `sum` if that is defined. It may overwrite `sum`.
    at::Tensor backward(const at::Tensor &outputGradient, at::Tensor sum) const;

    bool sumsInPlace() const { return route_ == Route::Flipped; }
    /// Turns the cost of the direct sum into that of the routines that were picked.
    void adjust(Cost &cost) const;

private:
    /// How the input's gradient is computed.
    enum class Route : uint8_t {
        Flipped,  ///< With stride 1 it is itself a convolution, with the weights flipped and transposed.
        SubPixel, ///< Each offset within the stride becomes channels, which fills the vectors when there are few.
        Library
    };

    Shape outputSizes(const at::Tensor &weight) const;
    at::Tensor fromSubPixels(const at::Tensor &subPixels) const;

    Convolution settings_;
    Shape inputSizes_;
    Ties ties_;
    Route route_ = Route::Library;
    Filter forward_;
    std::optional<Filter> backward_;
    at::Tensor libraryWeight_; ///< For Route::Library, which has no backward filter.
};

/// The gradient of any convolution's input, from its weights and the input's size alone.
at::Tensor convolutionInputGradient(const at::Tensor &outputGradient, const at::Tensor &weight,
                                    const Convolution &settings, const Shape &inputSizes, at::MemoryFormat format);

} // namespace blindspot
