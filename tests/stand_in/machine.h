#pragma once

#include "engine/gpu/cuda_module.h"

#include <c10/core/Allocator.h>

// A stand-in for a machine with GPUs, which takes the place of libblindspot-cuda.so and of NVML. Its "cuda" tensors lie
// in host memory. It shows that the host's code keeps tensors on the right side, and what the threads of our kernels
// compute. It says nothing of a real GPU's timing, races, libraries or memory use.
//
// The environment sets it up:
//   CUDA_VISIBLE_DEVICES  as CUDA reads it, by number
//   STAND_IN_OTHERS_MIB   what another program has of each card
//   STAND_IN_BUSY_CARD    the card, by NVML's number, that it shows as full
//   STAND_IN_NVML         "absent"; "container", which lists us under another id; or "silent", which lists nobody
//   STAND_IN_DRIVER       the version that NVML gives
//   STAND_IN_NO_KERNELS   our kernels were not built for the cards
//   STAND_IN_SLOW_NHWC    convolutions take twice as long with the channels last
//   STAND_IN_WRONG        the operator whose results it doubles
//   STAND_IN_SQUEEZE      "N MIB": from the N-th screened gradient, no more than that can be allocated
//   STAND_IN_OOM_WORDS    a failed allocation is a library's error with these words
//   STAND_IN_FAULTS       "N FOLDER": the N-th screened gradient is a sticky error, if it can delete a file there
//   STAND_IN_LOG          a file that gets a line for each read, write and launch, and each operator's first use
namespace blindspot::stand_in {

constexpr int64_t ContextBytes = int64_t{300} << 20U;

/// In NVML's order. CUDA's is the other way round.
const std::vector<Gpu> &cards();
/// The place in cards() of the one that is open, or -1.
int openCard();
int64_t othersBytes();
/// The context, and what the allocator has reserved.
int64_t ownBytes();

std::string setting(const char *name);
void log(const std::string &line);
/// Its clock moves by this alone, so that no test depends on real timing.
void spend(double seconds);
/// Throws once there has been a sticky error.
void requireHealth();
c10::Allocator &allocator();

/// Gives LibTorch's CUDA key an implementation of every operator that the CPU has.
void registerOperators(c10::DeviceIndex current);

} // namespace blindspot::stand_in
