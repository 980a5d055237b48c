// The weight gradient of the grouped GEMM in FP8. docs/grouped-gemm-fp8.md describes it.
#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// The lists have a tensor for each expert. The product goes to `out` if that is given, and the output is then skipped.
void gmm_fp8_wgrad(Caller& caller, Tensors a, Tensors a_scales, Tensors b, Tensors b_scales, DType out_dtype,
                   const Written* out, bool accumulate);

}  // namespace kernel_grid::grouped_gemm
