#pragma once

#include "attack/methods/samples.h"

#include <random>

namespace blindspot {

/// The random search of Andriushchenko et al., 2020, for an L∞ ball. It takes no gradient. Squares lie within the
/// bounds of a view's selection, and change only selected pixels. A sample of several views draws one for each square.
///
///     square.begin(pixels);
///     square.propose(pixels, query);
///     square.undo(sampleWhoseLossFell);
class Square {
public:
    Square(const Samples &samples, double eps, int queries, uint64_t seed);

    /// Vertical stripes, in the samples that are not finished.
    void begin(const Tensors &pixels);

    /// Changes one square in each of those.
    void propose(const Tensors &pixels, int query);
    void undo(size_t sample) const;

private:
    struct Box {
        int64_t top = 0;
        int64_t left = 0;
        int64_t height = 0;
        int64_t width = 0;

        at::Tensor of(const at::Tensor &image) const { return image.narrow(2, top, height).narrow(3, left, width); }
    };

    int64_t below(int64_t count) { return static_cast<int64_t>(random_() % static_cast<uint64_t>(count)); }
    size_t drawView(size_t sample);
    /// The part of a view moved by eps along random signs: one for each channel, and for each of `columns`.
    at::Tensor moved(size_t view, const Box &part, int64_t columns, at::ScalarType type);

    const Samples &samples_;
    double eps_;
    int queries_;
    std::mt19937_64 random_;
    std::vector<Box> bounds_;                               ///< By view.
    std::vector<std::pair<at::Tensor, at::Tensor>> undoes_; ///< By sample: its last square, and what that held.
};

} // namespace blindspot
