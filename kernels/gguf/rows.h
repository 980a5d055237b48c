// Tensors of any leading shape as matrices.
#pragma once

#include "kernels/runtime/host/checks.h"

namespace kernel_grid::gguf {

inline void check_float_dtype(const char* name, DType dtype) {
  check_dtype(name, dtype, {DType::kFloat32, DType::kFloat16, DType::kBFloat16});
}

// Whether the tensor is rows of adjacent elements, at equal distances. The operators take such tensors as they are.
inline bool has_regular_rows(const TensorView& tensor) {
  return tensor.has_contiguous_rows() && tensor.collapse(tensor.ndim() - 1).has_value();
}

inline int64_t row_count(const TensorView& tensor) { return tensor.shape.without_last().numel(); }

// For a tensor with regular rows; in elements, and zero if there is only one row.
inline int64_t row_stride(const TensorView& tensor) { return tensor.collapse(tensor.ndim() - 1).value(); }

}  // namespace kernel_grid::gguf
