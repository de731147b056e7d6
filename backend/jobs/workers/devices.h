#pragma once

#include "protocol/devices.h"

namespace blindspot {

/// Of a server, or with no name, of this machine. It waits for a worker to find out. Throws if that fails.
DeviceList listDevices(const std::string &host);

/// Where a job goes that names no device.
struct DefaultDevice {
    std::string device;
    std::string reason; ///< Sentences that say which it is and why. Empty if the user has set it.
};

constexpr const char *DeviceVariable = "BLINDSPOT_DEVICE";

/// The one that the variable names, or else the GPU with the most free memory, or else the CPU.
/// It may wait and throw as listDevices() does.
DefaultDevice defaultDevice(const std::string &host);

/// "21.3 GiB free of 23.6 GiB".
std::string memoryText(const DeviceInfo &device);

} // namespace blindspot
