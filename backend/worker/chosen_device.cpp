#include "worker/chosen_device.h"

#include "engine/gpu/cuda_module.h"

namespace blindspot {

Device &ChosenDevice::open(const std::string &name) {
    if (device_ && name == name_)
        return *device_;
    try {
        device_ = Device::open(name);
        whyNoGpu_.clear();
    } catch (const NoCuda &reason) {
        if (std::getenv("BLINDSPOT_REQUIRE_GPU") != nullptr) // NOLINT(concurrency-mt-unsafe)
            throw BadInput("--device " + name + " cannot be used: " + reason.what() + ".");
        device_ = Device::open("cpu");
        whyNoGpu_ = reason.what();
    }
    name_ = name;
    return *device_;
}

std::vector<Caution> ChosenDevice::cautions() const {
    if (whyNoGpu_.empty())
        return device_->cautions();
    return {{"cuda-unavailable", "No GPU can be used: " + whyNoGpu_ + ". The job runs on the CPU."}};
}

} // namespace blindspot
