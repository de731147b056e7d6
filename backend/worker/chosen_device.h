#pragma once

#include "engine/device.h"

namespace blindspot {

/// The device that jobs ask for, kept open from one to the next.
class ChosenDevice {
public:
    /// Throws BadInput if it is not there. No other takes its place, since times and memory would be put down to it.
    Device &open(const std::string &name);
    /// Of the one that is open.
    std::vector<Caution> cautions() const { return device_->cautions(); }

private:
    std::string name_;
    std::unique_ptr<Device> device_;
};

} // namespace blindspot
