#pragma once

#include "kernels/grouped_gemm/gmm/cublas.h"
#include "kernels/grouped_gemm/gmm/plan.h"

namespace kernel_grid::grouped_gemm {

// Runs a plan on GPU `device`. `batch_sizes` is contiguous, and `cublas` is needed only on that route.
void run_gmm(const GmmProblem& problem, const GmmPlan& plan, const TensorView& batch_sizes, const Cublas* cublas,
             void* workspace, int device, void* stream);

}  // namespace kernel_grid::grouped_gemm
