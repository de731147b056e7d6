#pragma once

// Marks arithmetic that the CPU's loops and the CUDA kernels share. Headers that use it are C++17, and free of ATen.
#ifdef __CUDACC__
#define BLINDSPOT_BOTH_SIDES __host__ __device__
#else
#define BLINDSPOT_BOTH_SIDES
#endif
