cmake_minimum_required(VERSION 3.22)
project(Blindspot VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(BLINDSPOT_WERROR "Treat compiler warnings as errors" OFF)
set(warnings -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${BLINDSPOT_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    list(APPEND warnings -Wno-array-bounds -Wno-maybe-uninitialized) # It finds these in its own std::vector.
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

option(BLINDSPOT_SANITIZE "Check addresses and undefined behaviour; needs Clang" OFF)
option(BLINDSPOT_FUZZERS "Build the fuzzers that coverage guides; needs Clang" OFF)
if(BLINDSPOT_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

include(tools/cmake/Ccache.cmake)
include(tools/cmake/Unity.cmake)
# The set-up remembers these here; see docs/install.md.
set(BLINDSPOT_LIBRARIES AUTO CACHE STRING "AUTO, system or conda-forge")
set(BLINDSPOT_CUDA AUTO CACHE STRING "AUTO, ON or OFF")

option(BLINDSPOT_WORKER_ONLY "Only what gpu-check needs, without Qt or OpenCV" OFF)
if(BLINDSPOT_WORKER_ONLY)
    include(tools/cmake/WorkerDependencies.cmake)
else()
    include(tools/cmake/Dependencies.cmake)
endif()
include(tools/cmake/FetchedSources.cmake)
include(tools/cmake/LibTorch.cmake)
include(tools/cmake/Cuda.cmake)

add_subdirectory(backend)
include(tools/cmake/CheckPrograms.cmake)
if(BLINDSPOT_WORKER_ONLY)
    return()
endif()

if(BLINDSPOT_WINDOW)
    add_subdirectory(widgets)
endif()
add_subdirectory(app)

include(tools/cmake/Install.cmake)

if(BLINDSPOT_WINDOW)
    enable_testing()
    add_subdirectory(tests EXCLUDE_FROM_ALL)
endif()
