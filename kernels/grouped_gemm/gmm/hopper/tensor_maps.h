#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "kernels/grouped_gemm/gmm/epilogue.h"

namespace kernel_grid::grouped_gemm::hopper {

// TMA moves boxes whose rows are 64 elements, the span of the 128-byte swizzle. A box has 64 rows,
// except that tokens come in smaller ones, to follow the width of a tile.
constexpr int kBox = 64;
constexpr int kTokenBoxRows = 32;

// A lane's sums lie in two rows that are eight apart. So for SwiGLU a box has eight gates and their eight values in
// turn, and m counts the rows in that order.
constexpr int kGateRun = 8;

// One map for each matrix serves every group. Coordinates, fastest first:
//
//   transpose   m operand                    n operand                    output
//   none        b: (m, k, group)             a: (k, row, 0)               c: (m, row, 0)
//   b           b: (k, m, group)             a: (k, row, 0)               c: (m, row, 0)
//   a           a: (m, k, group's first row) b: (n, k, group's first row) c: (n, m, group)
//
// In the last line k runs along a group's rows, and the last two coordinates have the same stride.
// A box that starts at a negative k is then padded with zeros in place of the previous group's rows.
//
// For SwiGLU the m operand has the coordinates (k, row of a run, gate or value, run, group). Only Epilogue::kRound has
// a map of the output.
struct TensorMaps {
  CUtensorMap m_operand;
  CUtensorMap n_operand;
  CUtensorMap output;
};

cudaError_t make_tensor_maps(const Matrices& matrices, int groups, Transpose transpose, Epilogue epilogue,
                             TensorMaps* maps);

}  // namespace kernel_grid::grouped_gemm::hopper
