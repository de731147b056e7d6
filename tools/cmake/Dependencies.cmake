# The set-up's probe reads this file too, to learn whether the system's libraries will do.
option(BLINDSPOT_WINDOW "Build the window, and the exports that draw" ON)
set(BLINDSPOT_CONDA_PREFIX "$ENV{BLINDSPOT_CONDA_PREFIX}" CACHE PATH "conda-forge's libraries, in place of the system's")
if(BLINDSPOT_CONDA_PREFIX)
    set(CMAKE_FIND_ROOT_PATH ${BLINDSPOT_CONDA_PREFIX})
    foreach(kind INCLUDE LIBRARY PACKAGE)
        set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
    endforeach()
    list(PREPEND CMAKE_PREFIX_PATH ${BLINDSPOT_CONDA_PREFIX})
    set(CMAKE_BUILD_RPATH ${BLINDSPOT_CONDA_PREFIX}/lib)
    set(CMAKE_INSTALL_RPATH $ORIGIN/../lib/blindspot/libraries/lib)
    # Qt needs the libstdc++ that is there, which is newer than the compiler's own.
    add_link_options(-L${BLINDSPOT_CONDA_PREFIX}/lib)
    add_link_options(LINKER:-rpath-link,${BLINDSPOT_CONDA_PREFIX}/lib LINKER:--as-needed LINKER:--enable-new-dtags)
else()
    # An active conda environment is on the PATH, and its libraries would be mixed with the system's.
    set(CMAKE_IGNORE_PREFIX_PATH $ENV{CONDA_PREFIX})
endif()

find_package(Qt6 6.2 REQUIRED COMPONENTS Core)
if(BLINDSPOT_WINDOW)
    find_package(Qt6 6.2 REQUIRED COMPONENTS Concurrent Widgets PrintSupport Svg Test)
    find_library(QCUSTOMPLOT_LIBRARY NAMES QCustomPlotQt6 qcustomplot-qt6)
endif()
find_package(nlohmann_json 3.10 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp 3.2 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Threads REQUIRED)

# Debian's packages of the rest have no usable CMake files.
# OpenCVConfig.cmake comes only with libopencv-dev, which brings every module and what they all depend on.
find_path(OPENCV_INCLUDE_DIR opencv2/imgcodecs.hpp PATH_SUFFIXES opencv4 REQUIRED)
add_library(opencv INTERFACE)
target_include_directories(opencv SYSTEM INTERFACE ${OPENCV_INCLUDE_DIR})
foreach(module core imgproc imgcodecs)
    find_library(OPENCV_${module}_LIBRARY opencv_${module} REQUIRED)
    target_link_libraries(opencv INTERFACE ${OPENCV_${module}_LIBRARY})
endforeach()

find_library(ZSTD_LIBRARY zstd REQUIRED)
add_library(zstd INTERFACE)
target_link_libraries(zstd INTERFACE ${ZSTD_LIBRARY})

find_library(ZIP_LIBRARY zip REQUIRED)
add_library(zip INTERFACE)
target_link_libraries(zip INTERFACE ${ZIP_LIBRARY})

find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
add_library(rapidjson INTERFACE)
target_include_directories(rapidjson SYSTEM INTERFACE ${RAPIDJSON_INCLUDE_DIR})
