#include "widgets/layer.h"

#include <ranges>

namespace blindspot {

LayerContent layerContent(Layer layer, const Run &run, const Array<uint8_t> &attackedPixels) {
    if (layer == Layer::Attacked)
        return {layer, attackedPixels, {}};
    if (isHeatmap(layer)) {
        for (const Step &step : std::views::reverse(run.steps)) {
            const Heatmap &heatmap = layer == Layer::Gradient ? step.gradient : step.perturbation;
            if (!heatmap.levels.empty())
                return {layer, {}, heatmap};
        }
    }
    return {layer, {}, {}};
}

} // namespace blindspot
