#pragma once

#include "core/array.h"

#include <ATen/core/Tensor.h>

#include <map>

namespace blindspot {

/// A model's outputs, or the gradients for them, by the card's keys: "logits", and for a detector "boxes".
/// Each has its rows on axis 0, and its classes or other numbers on axis 1.
using Outputs = std::map<std::string, at::Tensor>;
using OutputShapes = std::map<std::string, Shape>;

constexpr const char *Logits = "logits";

constexpr const char *BoxCodes = "boxes";

/// The key of an output that the next frame takes. It belongs to no head.
inline std::string stateKey(size_t state) { return "state." + std::to_string(state); }

/// Copies of the states among the outputs, on the host.
inline std::vector<at::Tensor> statesIn(const Outputs &outputs) {
    std::vector<at::Tensor> states;
    while (outputs.contains(stateKey(states.size())))
        states.push_back(outputs.at(stateKey(states.size())).to(at::kCPU).clone(at::MemoryFormat::Contiguous));
    return states;
}

/// Among several heads, each one's keys begin with this.
inline std::string keyPrefix(size_t head) { return std::to_string(head) + '.'; }

} // namespace blindspot
