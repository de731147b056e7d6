#pragma once

#include "engine/device.h"
#include "worker/job_control.h"

#include <thread>

namespace blindspot {

/// Reports the device's memory from a thread of its own for as long as it lives, so that samples fall within steps.
class MemorySampler {
public:
    MemorySampler(const Device &device, const JobControl &control, Channel &channel);

private:
    std::jthread thread_;
};

} // namespace blindspot
