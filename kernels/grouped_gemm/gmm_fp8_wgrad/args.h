#pragma once

#include "kernels/grouped_gemm/slab/args.h"

namespace kernel_grid::grouped_gemm {

// One expert's operands, with the tokens along their rows. Every address is a multiple of 16.
struct WgradExpert {
  const void* a;          // [rows, tokens]
  const void* b;          // [c.columns, tokens]
  const float* a_scales;  // [tokens / 128, rows]
  const float* b_scales;  // [tokens / 128, c.columns]
  int32_t tokens;         // This is a positive multiple of 128.
  int32_t first_row;      // of c
};

// One launch. `rows` and `c.columns` are multiples of 128.
struct WgradArgs {
  // Each expert has tensor maps of its own among the kernel's arguments, which may take 32 KB.
  static constexpr int kMaxExperts = 64;

  slab::Output c;
  int32_t c_rows;  // of all experts
  int32_t rows;    // of one
  bool accumulate;
  int32_t multiprocessors;
  int32_t count;
  WgradExpert experts[kMaxExperts];  // Those with the most tokens come first.
};

}  // namespace kernel_grid::grouped_gemm
