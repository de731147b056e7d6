#pragma once

#include "graph/graph.h"

namespace blindspot {

/// The module of the calls that a card adds.
constexpr const char *CardModule = "(card)";

/// What a model file says of one call.
struct CallSite {
    std::string module;
    std::vector<Value> outputs; ///< Empty unless the file fixes the sizes of all.
};

/// A model with its card's steps around it.
struct PixelFunction {
    /// From [views, 3, height, width] in [0, 1] to logits.
    std::function<at::Tensor(const at::Tensor &)> run;
    /// Of the operator that run() is calling.
    std::function<CallSite()> callSite;
};

} // namespace blindspot
