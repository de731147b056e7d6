#pragma once

namespace blindspot {

/// Loads PyTorch's CUDA operators, which takes seconds and gigabytes of addresses. Throws NoCuda.
void loadTorchCuda();

} // namespace blindspot
