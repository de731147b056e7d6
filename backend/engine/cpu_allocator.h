#pragma once

#include <cstdint>

namespace blindspot::cpu_allocator {

/// From now on LibTorch takes its CPU tensors from an Arena. Safe to call again.
void install();

/// Allocations that would take the process's resident memory past `bytes` throw c10::OutOfMemoryError.
void setResidentLimit(int64_t bytes);
/// Returns the memory of freed tensors to the system.
void trim();

int64_t tensorBytes();
/// Tensors, and the pages of freed ones.
int64_t reservedBytes();
/// The most that tensorBytes() has been since the last call.
int64_t takePeakTensorBytes();
/// The most that could ever be allocated.
int64_t capacityBytes();

} // namespace blindspot::cpu_allocator
