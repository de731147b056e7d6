#pragma once

#include "attack/model/model.h"
#include "core/input_geometry.h"

namespace blindspot {

/// Draws an activation's change from above, or over the views if its shape is that of a map of them.
class ActivationMaps {
public:
    /// A map of one cell for each place, as [maps, rows, columns], with what it lies over.
    struct Cells {
        at::Tensor squares; ///< Undefined if the activation is no map.
        int firstView = 0;
        bool isFromAbove = false;
    };

    ActivationMaps(const Job &job, const Model::Info &info);

    /// The sums over the channels of the squared differences. It takes no copy of either tensor.
    Cells changeOf(const at::Tensor &now, const at::Tensor &clean, const Model::Activation &which) const;
    /// Fills in the change's heatmap. `meanSquare` is that of the clean activations' values.
    void draw(const std::vector<Cells> &maps, double meanSquare, ModuleChange &change) const;

private:
    /// As [maps, channels, rows, columns], or undefined.
    at::Tensor overViews(const at::Tensor &activation, int view) const;
    at::Tensor inSourcePixels(const at::Tensor &cells, size_t view) const;

    const Frame &frame_;
    std::vector<InputGeometry> inputs_; ///< By view.
    int cellPixels_;
    std::vector<std::optional<GridCard>> grids_; ///< By head, how its rows and columns lie, unless they face up.
};

/// Calls `use` with parts of both along `axis`, small enough that their differences add little to the peak.
void inSlices(const at::Tensor &one, const at::Tensor &other, int64_t axis,
              const std::function<void(const at::Tensor &, const at::Tensor &)> &use);

} // namespace blindspot
