#pragma once

#include "attack/heads/truth.h"
#include "attack/score.h"

// The counts and the arrays of a prediction of classes. `classes` are the winners, with a 1 on axis 1.
namespace blindspot {

/// Against the clean prediction, and against the labels if there are some.
void countClasses(Score &score, const at::Tensor &classes, const at::Tensor &cleanClasses, const Truth &truth,
                  int64_t classCount);

/// Here the class axis is gone. A large map is thinned, by one stride for all axes so that it keeps its proportions.
void setClassMap(Prediction &prediction, at::Tensor classes);
/// From above, each cell has the class of its highest point, or NoClass.
void setPointMap(Prediction &prediction, const at::Tensor &classes, const at::Tensor &places);
/// For a classifier.
void setLikeliestClasses(Prediction &prediction, const at::Tensor &classes, const at::Tensor &logProbabilities);

} // namespace blindspot
