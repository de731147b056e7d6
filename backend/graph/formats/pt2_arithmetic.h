#pragma once

#include "graph/graph.h"

// Python's arithmetic on sizes and other plain numbers, which graphs with dynamic shapes call.
namespace blindspot::pt2 {

/// `target` is written as "_operator.floordiv".
bool isArithmetic(const std::string &target);
c10::IValue calculate(const std::string &target, const Stack &operands);

} // namespace blindspot::pt2
