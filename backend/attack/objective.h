#pragma once

#include "attack/truth.h"
#include "protocol/job.h"

#include <ATen/core/Tensor.h>

namespace blindspot {

/// The mean cross-entropy against the model's own clean prediction, with the figures that show what an attack did.
/// An aim narrows the loss; the other figures are always of the whole output. A model that returns its own loss has
/// that, and no other figures.
class Objective {
public:
    Objective(const JobSpec &spec, Truth truth);

    /// The first output that it is given is taken for the clean one. Sets `*gradient`, unless that is null.
    /// Throws BadInput if the aim holds nothing.
    Prediction evaluate(const at::Tensor &output, at::Tensor *gradient);

private:
    void takeAsClean(const at::Tensor &classes, const at::Tensor &boxes, int64_t classCount);

    bool hasBoxes_;
    bool isOwnLoss_;
    std::optional<Aim> aim_;
    Truth truth_;
    at::Tensor cleanClasses_;
    at::Tensor isIgnored_; ///< Shaped as cleanClasses_, if there is an aim.
    double countedCells_ = 0;
};

} // namespace blindspot
