#pragma once

#include <functional>

namespace blindspot {

/// Hears how much of a scene's tables has been indexed, from 0 to 1. It may throw Cancelled, and may be empty.
using IndexProgress = std::function<void(double share)>;

} // namespace blindspot
