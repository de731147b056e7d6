#pragma once

#include "attack/view.h"
#include "protocol/job.h"

namespace blindspot {

/// A job's patch on its frame, under one draw of pose, light and noise. Textures are [1, 3, rows, columns].
///
///     const PatchLayers layers(job, views, texture, PatchLayers::Unseen);
///     layers.lay(pixels, texture);
///     at::Tensor ofTexture = layers.pullBack(pixelGradients, texture);
class PatchLayers {
public:
    /// The draw that scores a patch. Training counts its own from 0.
    static constexpr uint64_t Unseen = UINT64_MAX;

    PatchLayers(const Job &job, const std::vector<SelectedView> &views, const at::Tensor &texture, uint64_t draw);

    /// Onto the selected pixels, from far to near.
    void lay(const Tensors &pixels, const at::Tensor &texture) const;

    /// Overwrites the pixels' gradients.
    at::Tensor pullBack(const Tensors &gradients, const at::Tensor &texture) const;

private:
    struct Layer {
        size_t view; ///< Among the selected ones.
        Region bounds;
        at::Tensor grid;
        at::Tensor isCovered;
        Shape seenSize; ///< How many texels the view resolves.

        at::Tensor partOf(const Tensors &images) const;
    };

    at::Tensor lit(const at::Tensor &texture) const;

    std::vector<Layer> layers_;
    double contrast_ = 1;
    at::Tensor light_; ///< Brightness and noise. Undefined without variation.
};

/// The baseline that a patch is set beside. With another stream, where its training starts.
at::Tensor randomTexture(at::IntArrayRef sizes, int64_t seed, uint64_t stream);

} // namespace blindspot
