// The grouped GEMM in FP8, with scales for blocks. docs/grouped-gemm-fp8.md describes it.
#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

void gmm_fp8(Caller& caller, const TensorView& a, const TensorView& a_scales, const TensorView& b,
             const TensorView& b_scales, const OnEitherDevice& batch_sizes, DType out_dtype);

}  // namespace kernel_grid::grouped_gemm
