# libblindspot-cuda.so, which needs no GPU and no driver to build. The set-up finds an nvcc that suits PyTorch.
set(BLINDSPOT_NVCC "" CACHE FILEPATH "The nvcc for the CUDA module, or nothing to leave the module out")

if(BLINDSPOT_NVCC)
    # Turing, Ampere (whose code Ada runs too) and Hopper. The driver compiles for newer ones.
    set(CMAKE_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING "The GPUs that our kernels are compiled for")
    set(CMAKE_CUDA_COMPILER ${BLINDSPOT_NVCC})
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER})
    enable_language(CUDA)
    set(backend ${CMAKE_CURRENT_LIST_DIR}/../../backend)
    file(GLOB cuda_sources CONFIGURE_DEPENDS ${backend}/cuda/*.cpp ${backend}/cuda/*.cu)
    add_library(blindspot-cuda MODULE ${cuda_sources})
    set_target_properties(blindspot-cuda PROPERTIES
        CUDA_STANDARD 17 CUDA_RUNTIME_LIBRARY Static CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/blindspot)
    target_include_directories(blindspot-cuda PRIVATE ${backend})
    target_include_directories(blindspot-cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
    target_compile_options(blindspot-cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr
        $<$<BOOL:${BLINDSPOT_WERROR}>:-Werror=all-warnings>>)
    target_link_libraries(blindspot-cuda PRIVATE libtorch ${torch_root}/lib/libc10_cuda.so ${CMAKE_DL_LIBS})
    # Our runtime's symbols must not stand in for those of PyTorch's.
    target_link_options(blindspot-cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
else()
    file(REMOVE ${PROJECT_BINARY_DIR}/lib/blindspot/libblindspot-cuda.so) # It may be for another PyTorch.
endif()

# The module is found by the program's RUNPATH, which LD_LIBRARY_PATH comes before.
function(let_find_cuda_module program)
    set_property(TARGET ${program} APPEND PROPERTY BUILD_RPATH ${PROJECT_BINARY_DIR}/lib/blindspot)
    target_link_options(${program} PRIVATE LINKER:--enable-new-dtags)
    if(TARGET blindspot-cuda)
        add_dependencies(${program} blindspot-cuda)
    endif()
endfunction()
