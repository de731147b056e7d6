#pragma once

#include "attack/model/model.h"
#include "core/input_geometry.h"

namespace blindspot {

/// Tells from an activation's shape whether it is a map over views or from above, and draws its change there.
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
    Cells changeOf(const at::Tensor &now, const at::Tensor &clean, int view) const;
    /// Fills in the change's heatmap. `meanSquare` is that of the clean activations' values.
    void draw(const std::vector<Cells> &maps, double meanSquare, ModuleChange &change) const;

private:
    /// As [maps, channels, rows, columns], or undefined.
    at::Tensor overViews(const at::Tensor &activation, int view) const;
    at::Tensor fromAbove(const at::Tensor &activation) const;
    at::Tensor inSourcePixels(const at::Tensor &cells, size_t view) const;

    const Frame &frame_;
    std::vector<InputGeometry> inputs_; ///< By view.
    int cellPixels_;
    std::optional<OutputCard> mapHead_;
    double mapProportions_ = 1; ///< Of that head's output as the model gives it: its first axis over its second.
};

/// Calls `use` with parts of both along `axis`, small enough that their differences add little to the peak.
void inSlices(const at::Tensor &one, const at::Tensor &other, int64_t axis,
              const std::function<void(const at::Tensor &, const at::Tensor &)> &use);

} // namespace blindspot
