#pragma once

#include "protocol/events.h"

#include <ATen/core/Tensor.h>

namespace blindspot {

/// The mean cross-entropy against the model's own clean prediction, with the figures that show what an attack did.
class Objective {
public:
    /// `labels` are the true classes of a map, or empty. They only score; the loss does not use them.
    explicit Objective(const Array<uint8_t> &labels);

    /// The first logits that it is given are taken for the clean ones. Sets `*gradient`, unless that is null.
    Prediction evaluate(const at::Tensor &logits, at::Tensor *gradient);

private:
    at::Tensor labels_;
    at::Tensor cleanClasses_;
};

/// The mean over classes of intersection over union. Classes in neither tensor, and ignored cells, are left out.
std::optional<double> meanIou(const at::Tensor &predicted, const at::Tensor &labels, int64_t classes);

} // namespace blindspot
