#pragma once

#include "kernels/grouped_gemm/gmm/params.h"

namespace deep_select::grouped_gemm {

struct UploadArgs {
  GroupSizes sizes;  // inline
  int32_t* target;
};

}  // namespace deep_select::grouped_gemm
