#pragma once

#include <cstdint>

#include "kernels/runtime/host/dtype.h"

namespace kernel_grid::gguf {

struct RmsNormArgs {
  const void* x = nullptr;
  int64_t x_stride = 0;  // elements
  const void* weight = nullptr;
  DType weight_dtype = DType::kFloat32;
  void* out = nullptr;  // contiguous, with the dtype of x
  int64_t rows = 0;
  int64_t width = 0;
  float eps = 0;
};

}  // namespace kernel_grid::gguf
