#include "engine/gpu/cuda_module.h"

#include <dlfcn.h>

#include <cstdlib>

namespace blindspot {
namespace {

constexpr const char *Library = "libblindspot-cuda.so";

CudaModule *load() {
    // Segments that grow in place leave few gaps, so what is reserved stays near what is planned.
    // NOLINTBEGIN(concurrency-mt-unsafe): no other thread reads the environment.
    if (std::getenv("PYTORCH_ALLOC_CONF") == nullptr)
        setenv("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True", /*replace=*/0);
    // NOLINTEND(concurrency-mt-unsafe)
    void *library = dlopen(Library, RTLD_NOW | RTLD_LOCAL);
    void *entry = library != nullptr ? dlsym(library, "blindspotCudaModule") : nullptr;
    if (entry != nullptr)
        return reinterpret_cast<decltype(&blindspotCudaModule)>(entry)();
    const std::string cause = dlerror();
    if (cause.starts_with(std::string(Library) + ": cannot open"))
        throw NoCuda("Blindspot was built without its CUDA module");
    throw NoCuda("the CUDA module cannot be loaded (" + cause + ")");
}

} // namespace

CudaModule &cudaModule() {
    static CudaModule *const module = load();
    return *module;
}

bool gpuRunsOurKernels() {
    // NOLINTNEXTLINE(concurrency-mt-unsafe)
    return std::getenv("BLINDSPOT_ATEN_ONLY") == nullptr && cudaModule().kernelProblem().empty();
}

} // namespace blindspot
