#include "protocol/devices.h"

namespace blindspot {

std::vector<std::string> devicesIn(const std::string &list) {
    std::vector<std::string> devices(1);
    for (const char letter : list) {
        if (letter == ',')
            devices.emplace_back();
        else
            devices.back() += letter;
    }
    return devices;
}

} // namespace blindspot
