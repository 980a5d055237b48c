#pragma once

#include <cstddef>
#include <cstdint>

namespace kernel_grid::grouped_gemm {

// Which operand is transposed. r is the row range of group e.
enum class Transpose {
  kNone,  // c[r] = a[r] b[e]
  kB,     // c[r] = a[r] b[e]^T
  kA,     // c[e] = a[r]^T b[r]
};

// The number of rows in each group: in device memory, or here, among the kernel's arguments.
struct GroupSizes {
  static constexpr int kMaxInline = 512;

  int32_t groups;
  bool is_int64;       // the type of `device`
  const void* device;  // null if the sizes are inline
  int32_t inline_sizes[kMaxInline];
};

// Contiguous row-major matrices of a 16-bit type.
struct Matrices {
  const void* a;
  const void* b;
  void* c;
  int32_t rows;  // of a
  int32_t a_columns;
  int32_t c_columns;
};

// One launch. No size is zero, and every row of every matrix starts on a 16-byte boundary.
struct Params {
  Matrices matrices;
  GroupSizes sizes;
  void* workspace;
  size_t workspace_bytes;
  int device;
  int multiprocessors;
  bool keep_unowned_rows;  // Nobody reads the rows of c past the last group, so a kernel need not zero them.
};

}  // namespace kernel_grid::grouped_gemm
