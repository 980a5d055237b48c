// Divides a call's rows among the blocks of a GPU.
#pragma once

#include <cstdint>

#include "kernels/runtime/host/device.h"
#include "kernels/runtime/host/dtype.h"
#include "kernels/sampling/sample/args.h"

namespace kernel_grid::sampling {

// `code_capability` is that of the code that will run. Code for an older GPU has no clusters, wherever its PTX runs.
Split plan(const Problem& problem, DType dtype, const Device& gpu, int code_capability);

}  // namespace kernel_grid::sampling
