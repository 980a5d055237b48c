// Decides how a grouped GEMM runs.
#pragma once

#include "kernels/grouped_gemm/gmm/params.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// A call whose arguments have been checked.
struct GmmProblem {
  DType dtype;
  Transpose transpose;
  Matrices matrices;
  int32_t groups;
};

// Whether the wheel has a kernel for this GPU, and GROUPED_GEMM_BACKEND lets it run. Throws a ValueError if that
// variable has a value that means nothing.
bool has_own_kernel(const Device& device);

// Launches one of our kernels. It returns false, having done nothing, if the product must go to cuBLAS.
bool launch_own_kernel(Caller& caller, const GmmProblem& problem, const TensorView& batch_sizes);

}  // namespace kernel_grid::grouped_gemm
