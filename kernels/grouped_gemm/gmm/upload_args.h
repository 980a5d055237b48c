#pragma once

#include "kernels/grouped_gemm/gmm/params.h"

namespace kernel_grid::grouped_gemm {

struct UploadArgs {
  GroupSizes sizes;  // inline
  int32_t* target;
};

}  // namespace kernel_grid::grouped_gemm
