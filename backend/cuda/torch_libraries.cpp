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
    void *operators = load(folderOf(reinterpret_cast<const void *>(&c10::cuda::device_count)) / "libtorch_cuda.so");
    // Some operators are compiled as they are first used. NVRTC's wheel does not tell it where its other half lies.
    std::error_code noFolder;
    for (const auto &file : fs::directory_iterator(folderOf(dlsym(operators, "nvrtcVersion")), noFolder)) {
        if (file.path().filename().string().starts_with("libnvrtc-builtins.so."))
            load(file.path());
    }
}

} // namespace blindspot
