#pragma once

#include "kernels/grouped_gemm/gmm/params.h"

namespace kernel_grid::grouped_gemm {

// What becomes of a product's sums.
enum class Epilogue {
  kRound,       // They are rounded to the type of the operands.
  kSwiglu,      // With Transpose::kB: b has 2 * c_columns rows, gates and then values, and c gets silu(gate) * value.
  kAccumulate,  // With Transpose::kA: they are added to c, which is float32.
};

}  // namespace kernel_grid::grouped_gemm
