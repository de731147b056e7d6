#pragma once

#include "jobs/run.h"

namespace blindspot {

enum class Layer : uint8_t { Clean, Attacked, Gradient, Perturbation };

constexpr bool isHeatmap(Layer layer) { return layer == Layer::Gradient || layer == Layer::Perturbation; }

/// What a layer draws over the clean views. Both parts are empty if a run has nothing for it yet.
struct LayerContent {
    Layer layer = Layer::Clean;
    Array<uint8_t> pixels; ///< Shaped as Frame::pixels.
    Heatmap heatmap;
};

LayerContent layerContent(Layer layer, const Run &run, const Array<uint8_t> &attackedPixels);

} // namespace blindspot
