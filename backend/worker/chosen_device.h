#pragma once

#include "engine/device.h"

namespace blindspot {

/// The device that jobs ask for, kept open from one to the next. On a machine that has no GPU to use, that is the CPU.
class ChosenDevice {
public:
    /// Throws BadInput.
    Device &open(const std::string &name);
    /// Of the one that is open, and why it is not the one that was asked for.
    std::vector<Caution> cautions() const;

private:
    std::string name_;
    std::unique_ptr<Device> device_;
    std::string whyNoGpu_;
};

} // namespace blindspot
