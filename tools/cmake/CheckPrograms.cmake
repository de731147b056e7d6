# What ./run gpu-check and ./run operators drive, besides the worker.
file(GLOB gpu_check_sources CONFIGURE_DEPENDS tools/gpu_check/*.cpp)
add_executable(blindspot-gpu-check EXCLUDE_FROM_ALL ${gpu_check_sources})
add_executable(blindspot-operator-table EXCLUDE_FROM_ALL tools/operator_table/main.cpp)
target_link_libraries(blindspot-gpu-check PRIVATE blindspot_attack)
target_link_libraries(blindspot-operator-table PRIVATE blindspot_engine)
let_find_cuda_module(blindspot-gpu-check)
let_find_cuda_module(blindspot-operator-table)
