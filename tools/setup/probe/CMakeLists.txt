# Configures only if the system's compiler and libraries will do.
cmake_minimum_required(VERSION 3.22)
project(Probe LANGUAGES CXX)

# The kernels need GNU's OpenMP, which PyTorch brings.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL GNU OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
    message(FATAL_ERROR "GCC 12 or newer is needed")
endif()
include(../../cmake/Dependencies.cmake)
if(BLINDSPOT_WINDOW AND NOT EXISTS ${QT6_INSTALL_PREFIX}/${QT6_INSTALL_PLUGINS}/platforms/libqxcb.so)
    message(FATAL_ERROR "Qt's platform plugins are needed")
endif()
