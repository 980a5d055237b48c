#pragma once

#include "kernels/runtime/device/any_type.h"

namespace kernel_grid::grouped_gemm {

// Which codes of a contiguous FP8 matrix share a scale, and what is made of them.
enum class Decoding {
  kRows,    // 1 x 128 share a scale, in the order of the codes.
  kBlocks,  // 128 x 128 do.
  // 1 x 128 do, and the scales are transposed, as for the weight gradient. The result is transposed too.
  kTransposedRows,
};

// `columns` is a multiple of 128, and both matrices start on 16-byte boundaries.
struct DecodeArgs {
  Decoding decoding;
  const void* codes;
  const float* scales;
  AnyFloats target;  // It has a 16-bit type.
  int64_t rows;
  int64_t columns;
  // If these are given, the matrix is a stack of groups of `group_rows`, and those whose size is zero are left out.
  AnyInts group_sizes;
  int64_t group_rows;
};

// target = source, or target + source, rounded once.
struct ConvertArgs {
  AnyFloats source;
  AnyFloats target;
  int64_t elements;
  bool accumulate;
};

}  // namespace kernel_grid::grouped_gemm
