#pragma once

#include "engine/device.h"

#include <iostream>

namespace blindspot {

/// Prints a line for each check.
struct Checks {
    void require(bool holds, const std::string &what) {
        std::cout << (holds ? "ok      " : "FAILED  ") << what << '\n' << std::flush;
        hasFailed = hasFailed || !holds;
    }

    bool hasFailed = false;
};

/// Each CUDA kernel against the CPU's loop, on random inputs.
void checkKernels(const Device &gpu, Checks &checks);
void checkMeters(Device &gpu, Checks &checks);

} // namespace blindspot
