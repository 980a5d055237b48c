// One launch of the Blackwell kernel.
#pragma once

#include "kernels/grouped_gemm/gmm/params.h"

namespace kernel_grid::grouped_gemm::blackwell {

struct Args {
  Params params;
  // Only CUTLASS knows how much workspace it needs. If this is given, that number is stored, and nothing is launched.
  size_t* workspace_needed = nullptr;
};

}  // namespace kernel_grid::grouped_gemm::blackwell
