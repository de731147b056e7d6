#pragma once

#include "protocol/devices.h"

namespace blindspot {

/// Of a server, or with no name, of this machine. It waits for a worker to find out. Throws if that fails.
DeviceList listDevices(const std::string &host);

/// "21.3 GiB free of 23.6 GiB".
std::string memoryText(const DeviceInfo &device);

} // namespace blindspot
