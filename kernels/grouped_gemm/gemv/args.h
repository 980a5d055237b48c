#pragma once

#include <cstdint>

#include "kernels/grouped_gemm/gmm/params.h"
#include "kernels/runtime/device/any_type.h"

namespace kernel_grid::grouped_gemm::gemv {

// A block multiplies this many rows of weights. Every width is a multiple of it, so no block has a ragged edge.
inline constexpr int kBlockRows = 8;

// Half of a block's rows of w_up are gates, and the others their values.
inline constexpr int kBlockGates = kBlockRows / 2;

// Contiguous [experts, rows, depth], with every row on a 16-byte boundary.
struct Weights {
  const void* data;
  const float* scales;  // FP8 has one for each 128 x 128, in the same order.
  int32_t rows;
  int32_t depth;
};

// c[r] = a[r] b[e]^T for the rows r of each group e, and zero for the rows past the last group.
struct ProductArgs {
  const void* a;          // [rows, b.depth], of the type of b
  const float* a_scales;  // FP8 has one for each 1 x 128, with these strides.
  int64_t scale_row_stride;
  int64_t scale_block_stride;
  Weights b;
  AnyFloats c;  // [rows, b.rows]
  int32_t rows;
  GroupSizes sizes;
};

// A whole layer. x, the activations and y have one 16-bit type.
struct LayerArgs {
  const void* x;  // [tokens, up.depth]
  AnyInts ids;    // [tokens, slots]
  AnyFloats probs;
  Weights up;
  Weights down;
  void* activations;  // scratch of [tokens * slots, down.depth]
  void* y;
  int32_t tokens;
  int32_t slots;
  int32_t experts;
};

}  // namespace kernel_grid::grouped_gemm::gemv
