#pragma once

#include <cstdint>

#include "kernels/grouped_gemm/gmm/params.h"
#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::grouped_gemm::slab {

// What a kernel makes of its sums. r is the row range of group e.
enum class Product {
  kPlain,           // c[r] = a[r] b[e]^T
  kSwiglu,          // c[r] = silu(g) * v for the two halves of a[r] b[e]^T
  kWeightGradient,  // c[e] = a[e] b[e]^T, where both have a scale for each row
};

enum class OutputType { kBFloat16, kFloat16, kFloat32, kFloat8 };

// Contiguous rows that start on 16-byte boundaries.
struct Output {
  void* data;
  OutputType type;
  int32_t columns;

  KERNEL_GRID_HOST_DEVICE constexpr int element_bytes() const {
    return type == OutputType::kFloat32 ? 4 : type == OutputType::kFloat8 ? 1 : 2;
  }
  KERNEL_GRID_HOST_DEVICE constexpr int64_t row_bytes() const { return int64_t{columns} * element_bytes(); }
};

// One scale for each 128 columns of each row of an FP8 matrix.
struct RowScales {
  float* data;
  int64_t row_stride;
  int64_t block_stride;

  KERNEL_GRID_HOST_DEVICE float* at(int64_t row, int64_t block) const {
    return data + row * row_stride + block * block_stride;
  }
};

// One launch of kPlain or kSwiglu. No size is zero, and every row of a and b starts on a 16-byte boundary.
struct Args {
  const void* a;  // [rows, depth]
  const void* b;  // [groups, c.columns, depth], with twice the columns for kSwiglu
  Output c;
  int32_t rows;
  int32_t depth;

  // These are for FP8, where depth and c.columns are multiples of 128.
  RowScales a_scales;
  const float* b_scales;  // There is one for each 128 x 128 of b, in the same order.
  RowScales c_scales;     // These are written if c is FP8.

  bool zero_unowned_rows;
  // True if the sizes were written before the previous kernel of the stream began. The first tile is then
  // found while that kernel ends.
  bool sizes_are_settled;

  // launch_product sets these two.
  bool streams_weights;  // Weights that only one tile reads are the first to leave L2.
  int32_t multiprocessors;

  GroupSizes sizes;
};

}  // namespace kernel_grid::grouped_gemm::slab
