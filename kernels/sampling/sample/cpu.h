// The sampler on the CPU.
#pragma once

#include "kernels/runtime/host/dtype.h"
#include "kernels/sampling/sample/args.h"

namespace kernel_grid::sampling::cpu {

// One thread takes a whole row, so no result depends on `max_threads`.
void run(const Problem& problem, DType dtype, int max_threads);

}  // namespace kernel_grid::sampling::cpu
