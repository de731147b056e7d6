#pragma once

#include "engine/device.h"

namespace blindspot {

/// Throws NoCuda if the machine has no GPU to use, and BadInput if it has none of that number.
std::unique_ptr<Device> openGpu(int index);

} // namespace blindspot
