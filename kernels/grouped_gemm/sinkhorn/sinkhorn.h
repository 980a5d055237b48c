#pragma once

#include "kernels/common/tensor_view.h"

namespace deep_select::grouped_gemm {

// Throws TypeError or ValueError. Returns the size of the workspace in bytes.
size_t check_sinkhorn(const TensorView& cost, int64_t max_iters);

// Overwrites `cost`.
void sinkhorn(const TensorView& cost, double tolerance, int64_t max_iters, void* workspace, void* stream);

}  // namespace deep_select::grouped_gemm
