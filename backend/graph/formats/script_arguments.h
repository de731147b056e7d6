#pragma once

#include "graph/graph.h"

namespace blindspot {

// TorchScript's dicts, lists and tuples of arguments. Paths are as ArgumentCard has them, and errors UnsupportedModel.

using ArgumentPath = std::vector<std::string>;

/// Of what lies at that path of a method's call.
c10::TypePtr typeAt(const c10::FunctionSchema &method, const ArgumentPath &path);

/// The method's arguments, without `self`, with each leaf at its path. Paths with one beginning follow one another.
Stack nestedArguments(const c10::FunctionSchema &method, std::span<const ArgumentPath> paths, const Stack &leaves);

} // namespace blindspot
