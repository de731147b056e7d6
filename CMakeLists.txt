cmake_minimum_required(VERSION 3.22)
project(Blindspot VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

option(BLINDSPOT_WERROR "Treat compiler warnings as errors" OFF)
set(warnings -Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${BLINDSPOT_WERROR}>:-Werror>)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${warnings}>")

option(BLINDSPOT_SANITIZE "Check addresses and undefined behaviour, and build the fuzzers; needs Clang" OFF)
if(BLINDSPOT_SANITIZE)
    # NVML is called through our own spelling of its types.
    add_compile_options(-fsanitize=address,undefined -fno-sanitize=function -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()

find_package(Qt6 6.2 REQUIRED COMPONENTS Widgets PrintSupport Svg Test)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)
include(tools/cmake/Ccache.cmake)
include(tools/cmake/Unity.cmake)
include(tools/cmake/Dependencies.cmake)
include(tools/cmake/LibTorch.cmake)
include(tools/cmake/Cuda.cmake)

add_subdirectory(backend)
add_subdirectory(widgets)
add_subdirectory(app)

include(tools/cmake/Install.cmake)

enable_testing()
add_subdirectory(tests EXCLUDE_FROM_ALL)
