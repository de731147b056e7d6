#include "worker/chosen_device.h"

#include "engine/gpu/cuda_module.h"

namespace blindspot {

Device &ChosenDevice::open(const std::string &name) {
    if (device_ && name == name_)
        return *device_;
    try {
        device_ = Device::open(name);
    } catch (const NoCuda &reason) {
        throw BadInput("--device " + name + " cannot be used: " + reason.what() +
                       ". To compute on the CPU, choose the device cpu.");
    }
    name_ = name;
    return *device_;
}

} // namespace blindspot
