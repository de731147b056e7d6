#pragma once

#include "attack/view.h"
#include "graph/graph.h"
#include "protocol/events.h"

namespace blindspot {

/// What can be seen from the graph alone to make an attack's result misleading.
std::vector<Warning> inspectGraph(const Graph &graph);

/// The frame's labels if they fit the model's output. If they do not, it says so and returns none.
Array<uint8_t> scorableLabels(const Frame &frame, const Value &logits,
                              const std::function<void(const Event &)> &report);

/// Keeps non-finite gradients out of the image, and warns once of those and of views that get no gradient.
class GradientCheck {
public:
    GradientCheck(std::vector<std::string> cameras, std::function<void(const Event &)> report);

    /// The gradient with zeros where it is not finite or not selected.
    at::Tensor clean(const at::Tensor &gradient, const SelectedView &view);
    void finishStep();

private:
    std::vector<std::string> cameras_;
    std::function<void(const Event &)> report_;
    std::vector<std::string> camerasWithoutGradient_;
    int64_t nonFiniteCount_ = 0;
    bool isFirstStep_ = true;
    bool hasWarnedOfNonFinite_ = false;
};

} // namespace blindspot
