#include "cuda/torch_libraries.h"

#include "engine/gpu/cuda_module.h"

#include <c10/cuda/CUDAFunctions.h>

#include <dlfcn.h>

#include <filesystem>

namespace blindspot {
namespace {

namespace fs = std::filesystem;

fs::path folderOf(const void *symbol) {
    Dl_info found{};
    return symbol != nullptr && dladdr(symbol, &found) != 0 ? fs::path(found.dli_fname).parent_path() : fs::path();
}

void *load(const fs::path &library) {
    void *handle = dlopen(library.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (handle == nullptr)
        throw NoCuda("PyTorch's CUDA libraries cannot be loaded (" + std::string(dlerror()) + ")");
    return handle;
}

} // namespace

void loadTorchCuda() {
    const fs::path libraries = folderOf(reinterpret_cast<const void *>(&c10::cuda::device_count));
    load(libraries / "libtorch_cuda.so");
    // Some operators are compiled as they are first used. NVRTC's wheel does not tell it where its other half lies, and
    // not every PyTorch links NVRTC, so it is looked for where the wheels of CUDA 13 and 12 put it.
    for (const char *folder : {"../../nvidia/cu13/lib", "../../nvidia/cuda_nvrtc/lib"}) {
        std::error_code noFolder;
        for (const auto &file : fs::directory_iterator(libraries / folder, noFolder)) {
            const std::string name = file.path().filename();
            if (name.starts_with("libnvrtc-builtins.so.") || name.starts_with("libnvrtc.so."))
                load(file.path());
        }
    }
}

} // namespace blindspot
