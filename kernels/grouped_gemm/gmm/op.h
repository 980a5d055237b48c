// The grouped GEMM in 16 bits. docs/grouped-gemm.md describes it.
#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// The product goes to `c` if that is given, and the output is then skipped.
void gmm(Caller& caller, const TensorView& a, const TensorView& b, const OnEitherDevice& batch_sizes, bool trans_a,
         bool trans_b, const Written* c);

}  // namespace kernel_grid::grouped_gemm
