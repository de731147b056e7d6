#pragma once

#include <cstdint>

namespace blindspot {

/// The part of a gradient that is being worked on.
enum class Phase : uint8_t { Other, Forward, Recompute, Backward };

} // namespace blindspot
