#pragma once

#include "engine/gpu/pixel_threads.h"
#include "engine/gpu/relu_threads.h"
#include "engine/gpu/sampler_threads.h"

#include <c10/util/BFloat16.h>

#include <variant>

namespace blindspot {

/// Every CUDA kernel, with its arguments. Each is a function of its thread's number alone, with no shared memory and
/// no barrier, so a plain loop over the numbers runs the same code on a CPU.
using ThreadKernel =
    std::variant<threads::Relu<float>, threads::Relu<double>, threads::Relu<c10::BFloat16>,
                 threads::ApplyMask<uint16_t>, threads::ApplyMask<uint32_t>, threads::ApplyMask<uint64_t>,
                 threads::SumSamples<float, 4>, threads::SumSamples<float, 1>, threads::SumSamples<double, 2>,
                 threads::SumSamples<double, 1>, threads::SpreadGradient<float>, threads::SpreadGradient<double>,
                 threads::DifferentiatePoints<float, 4>, threads::DifferentiatePoints<float, 1>,
                 threads::DifferentiatePoints<double, 2>, threads::DifferentiatePoints<double, 1>,
                 threads::ScreenGradient, threads::StepUp>;

} // namespace blindspot
