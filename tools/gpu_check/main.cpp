#include "checks.h"

#include "core/text.h"

// The checks of gpu-check that need the engine's insides: blindspot-gpu-check DEVICE
int main(int count, char **words) {
    using namespace blindspot;
    try {
        const std::unique_ptr<Device> device = Device::open(count > 1 ? words[1] : "cuda:0");
        Checks meters;
        Checks kernels;
        checkMeters(*device, meters);
        checkKernels(*device, kernels);
        return meters.hasFailed || kernels.hasFailed ? 1 : 0;
    } catch (const std::exception &error) {
        std::cerr << firstLine(error.what()) << '\n';
        return 2;
    }
}
