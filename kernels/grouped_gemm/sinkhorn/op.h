// Sinkhorn normalization, in place. docs/grouped-gemm.md describes it.
#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

void sinkhorn(Caller& caller, const Written& cost, double tolerance, int64_t max_iters);

}  // namespace kernel_grid::grouped_gemm
