# LibTorch as it lies inside a PyTorch installation. Its own TorchConfig.cmake is not used, because for a CUDA wheel
# that demands a CUDA toolkit and links the CUDA libraries, which the worker loads only on demand.
set(BLINDSPOT_PYTHON ${PROJECT_SOURCE_DIR}/.venv/bin/python CACHE FILEPATH "A Python that has PyTorch")

set(find_torch_file ${CMAKE_CURRENT_LIST_DIR}/../setup/find_torch.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${find_torch_file})
file(READ ${find_torch_file} find_torch)
execute_process(COMMAND ${BLINDSPOT_PYTHON} -c "${find_torch}" OUTPUT_VARIABLE found_torch ERROR_QUIET)
string(REGEX MATCH "^([^\n]*)\n([0-9]+\\.[0-9]+)" found_torch "${found_torch}")
set(torch_root "${CMAKE_MATCH_1}")
set(torch_release "${CMAKE_MATCH_2}")
if(NOT EXISTS "${torch_root}/lib/libtorch_cpu.so")
    message(FATAL_ERROR "'${BLINDSPOT_PYTHON}' has no PyTorch. Use ./run, or set BLINDSPOT_PYTHON to a Python that has.")
endif()

add_library(libtorch INTERFACE)
target_include_directories(libtorch SYSTEM INTERFACE ${torch_root}/include)
target_link_libraries(libtorch INTERFACE ${torch_root}/lib/libtorch_cpu.so ${torch_root}/lib/libc10.so)

# Clang's OpenMP is another library than the one that PyTorch brings, so with Clang our own loops run on one thread.
set(openmp $<IF:$<CXX_COMPILER_ID:GNU>,-fopenmp,-fopenmp-simd>)

# at::parallel_for runs in parallel only where OpenMP is on. The loops are written for the compiler to vectorise.
function(compile_loops_for_speed backend)
    set(kernels ${backend}/engine/kernels)
    file(GLOB loops CONFIGURE_DEPENDS ${kernels}/*_loops.cpp ${backend}/attack/*_loops.cpp)
    set_source_files_properties(${loops} ${kernels}/relu_kernel.cpp ${kernels}/max_pool_kernel.cpp PROPERTIES
        COMPILE_OPTIONS "${openmp};$<$<NOT:$<BOOL:${BLINDSPOT_SANITIZE}>>:-O3>;-fno-trapping-math")
endfunction()
