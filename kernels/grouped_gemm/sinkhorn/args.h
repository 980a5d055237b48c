#pragma once

#include <cstdint>

namespace kernel_grid::grouped_gemm {

struct SinkhornArgs {
  float* matrix;  // contiguous and not empty
  int64_t rows;
  int64_t columns;
  float tolerance;
  int64_t max_passes;
  float* workspace;  // of sinkhorn_workspace_floats
};

// The row scales, and for each block its own column scales and two passes' column sums.
constexpr int64_t sinkhorn_workspace_floats(int64_t rows, int64_t columns, int blocks) {
  return rows + 3 * blocks * columns;
}

}  // namespace kernel_grid::grouped_gemm
