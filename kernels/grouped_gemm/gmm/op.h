// The grouped GEMM in 16 bits. docs/grouped-gemm.md describes it.
#pragma once

#include "kernels/grouped_gemm/gmm/plan.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// The product goes to `c` if that is given, and the output is then skipped. With `accumulate` it is added to `c`.
void gmm(Caller& caller, const TensorView& a, const TensorView& b, const OnEitherDevice& batch_sizes, bool trans_a,
         bool trans_b, const Written* c, bool accumulate);

// The product alone, for other operators. No size is zero, and the epilogue is not kSwiglu, which cuBLAS lacks.
void multiply(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes);

}  // namespace kernel_grid::grouped_gemm
