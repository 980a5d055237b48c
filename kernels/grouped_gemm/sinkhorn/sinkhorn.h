#pragma once

#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid::grouped_gemm {

// Throws TypeError or ValueError. Returns the size of the workspace in bytes.
size_t check_sinkhorn(const TensorView& cost, int64_t max_iters);

// Overwrites `cost`.
void sinkhorn(const TensorView& cost, double tolerance, int64_t max_iters, void* workspace, void* stream);

}  // namespace kernel_grid::grouped_gemm
