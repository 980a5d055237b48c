// Checks a grouped GEMM and decides how to run it. Nothing here touches a GPU.
#pragma once

#include <string_view>

#include "kernels/grouped_gemm/gmm/params.h"
#include "kernels/runtime/grid/table.h"
#include "kernels/runtime/host/device.h"
#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid::grouped_gemm {

struct GmmProblem {
  DType dtype;
  Transpose transpose;
  Matrices matrices;  // c is null if none was given
  int32_t groups;
  Shape c_shape;
};

// Throws TypeError or ValueError. `c` may be null. Sizes on the CPU are read and checked too.
GmmProblem check_gmm(const TensorView& a, const TensorView& b, const TensorView& batch_sizes, bool trans_a,
                     bool trans_b, const TensorView* c);

// batch_sizes[group], for sizes on the CPU.
int64_t group_size(const TensorView& batch_sizes, int64_t group);

enum class Route {
  kZeros,  // there is nothing to multiply
  kCutlass,
  kCublas,
};

struct GmmPlan {
  Route route;
  size_t workspace_bytes = 0;
  // The rest is for kCutlass.
  size_t upload_bytes = 0;  // at the start of the workspace, for CPU sizes too many to be kernel arguments
  std::string_view variant = {};
  int (*launch)(const Params&, kernel_grid::Stream) = nullptr;
};

GmmPlan plan_gmm(const GmmProblem& problem, bool sizes_on_gpu, const Device& device, bool force_cublas);

// Reads GROUPED_GEMM_BACKEND, and throws ValueError on a value that means nothing.
bool cublas_is_forced();

}  // namespace kernel_grid::grouped_gemm
