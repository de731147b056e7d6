#pragma once

#include "attack/heads/truth.h"
#include "attack/score.h"

// The counts and the arrays of a prediction of classes. `classes` are the winners, with a 1 on axis 1.
namespace blindspot {

/// `said` is from Truth::predictedFrom().
void scoreAgainstLabels(Score &score, const at::Tensor &said, const Truth &truth, int64_t classes);

/// Against the clean prediction.
void countClasses(Score &score, const at::Tensor &classes, const at::Tensor &cleanClasses, const Truth &truth,
                  int64_t classCount);

/// For drawing: every n-th cell of large maps, by one stride for all axes so that they keep their proportions.
/// Sets the prediction's `cellStride`. Here and below, the class axis is gone.
at::Tensor thinned(at::Tensor maps, Prediction &prediction);
void setClassMap(Prediction &prediction, const at::Tensor &classes);
/// From above, each cell has the class of its highest point, or NoClass.
void setPointMap(Prediction &prediction, const at::Tensor &classes, const at::Tensor &places);
/// For a classifier.
void setLikeliestClasses(Prediction &prediction, const at::Tensor &classes, const at::Tensor &logProbabilities);

} // namespace blindspot
