#pragma once

#include "protocol/devices.h"

namespace blindspot {

std::string processorModel();

/// It makes no CUDA context, so it takes no memory from whoever is using the GPUs.
DeviceList findDevices();

} // namespace blindspot
