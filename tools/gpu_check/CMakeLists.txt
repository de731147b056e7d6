# A project of its own, for a machine that has only a compiler, CMake, nvcc and a PyTorch wheel:
#
#   cmake -S tools/gpu_check -B build-gpu-check && cmake --build build-gpu-check -j 8 --target gpu-check
cmake_minimum_required(VERSION 3.22)
project(BlindspotGpuCheck LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)

set(GPU_CHECK_OPTIMISATION -O2 CACHE STRING "How the compiler optimises")
set(GPU_CHECK_ARGUMENTS "" CACHE STRING "For python -m tools.gpu_check, such as --device;cuda:1")
set(BLINDSPOT_CUDA ON CACHE STRING "Build the CUDA module")
add_compile_options(${GPU_CHECK_OPTIMISATION})
add_compile_definitions(NDEBUG)
find_program(BLINDSPOT_PYTHON NAMES python3 python REQUIRED)
include(${root}/tools/cmake/Ccache.cmake)
include(${root}/tools/cmake/Unity.cmake)
include(${root}/tools/cmake/LibTorch.cmake)
include(${root}/tools/cmake/Cuda.cmake)

# The engine as it is, less what needs a JSON library or OpenSSL. So its models come as TorchScript.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp ${root}/backend/core/*.cpp ${root}/backend/graph/*.cpp
    ${root}/backend/engine/*.cpp ${root}/backend/attack/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(pt2_[a-z]*|saved_model|card_reader|card_writer|sha256)\\.cpp$")
add_executable(blindspot-gpu-check ${sources} ${root}/backend/protocol/scores.cpp ${root}/backend/protocol/verdicts.cpp)
target_include_directories(blindspot-gpu-check PRIVATE ${root}/backend)
target_link_libraries(blindspot-gpu-check PRIVATE libtorch ${CMAKE_DL_LIBS} ${openmp})
compile_loops_for_speed(${root}/backend)
let_find_cuda_module(blindspot-gpu-check)

add_custom_target(gpu-check
    COMMAND ${BLINDSPOT_PYTHON} -m tools.gpu_check $<TARGET_FILE:blindspot-gpu-check> ${GPU_CHECK_ARGUMENTS}
    WORKING_DIRECTORY ${root} USES_TERMINAL VERBATIM)
