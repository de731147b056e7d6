#pragma once

#include "graph/graph.h"

#include <nlohmann/json_fwd.hpp>

// How torch.export writes types and plain arguments. What cannot be run throws UnsupportedModel.
namespace blindspot::pt2 {

/// The kind and the content of a union, which is stored as an object with one key.
std::pair<std::string, const nlohmann::json &> alternativeOf(const nlohmann::json &stored);

at::ScalarType scalarType(const nlohmann::json &code);
/// None if a size or a stride is symbolic.
std::optional<Value> fixedType(const nlohmann::json &stored);
/// `kind` is the key that it is stored under, such as "as_int".
c10::IValue literal(const std::string &kind, const nlohmann::json &stored);

} // namespace blindspot::pt2
