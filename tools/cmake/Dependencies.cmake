# Libraries whose Debian packages have no usable CMake files.

# OpenCVConfig.cmake comes only with libopencv-dev, which brings every module and what they all depend on.
find_path(OPENCV_INCLUDE_DIR opencv2/imgcodecs.hpp PATH_SUFFIXES opencv4 REQUIRED)
add_library(opencv INTERFACE)
target_include_directories(opencv SYSTEM INTERFACE ${OPENCV_INCLUDE_DIR})
foreach(module core imgproc imgcodecs)
    find_library(OPENCV_${module}_LIBRARY opencv_${module} REQUIRED)
    target_link_libraries(opencv INTERFACE ${OPENCV_${module}_LIBRARY})
endforeach()

find_library(QCUSTOMPLOT_LIBRARY NAMES QCustomPlotQt6 qcustomplot-qt6 REQUIRED)
add_library(qcustomplot INTERFACE)
target_link_libraries(qcustomplot INTERFACE ${QCUSTOMPLOT_LIBRARY} Qt6::PrintSupport)
target_compile_definitions(qcustomplot INTERFACE QCUSTOMPLOT_USE_LIBRARY)

find_library(ZSTD_LIBRARY zstd REQUIRED)
add_library(zstd INTERFACE)
target_link_libraries(zstd INTERFACE ${ZSTD_LIBRARY})

find_library(ZIP_LIBRARY zip REQUIRED)
add_library(zip INTERFACE)
target_link_libraries(zip INTERFACE ${ZIP_LIBRARY})

find_path(RAPIDJSON_INCLUDE_DIR rapidjson/reader.h REQUIRED)
add_library(rapidjson INTERFACE)
target_include_directories(rapidjson SYSTEM INTERFACE ${RAPIDJSON_INCLUDE_DIR})
