// What the operators share in reading their arguments: packed data, and tensors of any leading shape as matrices.
#pragma once

#include "kernels/gguf/cpu/huge_pages.h"
#include "kernels/gguf/qtype.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::gguf {

// Checks packed data, and returns the number of elements in a row.
inline Size decoded_width(const TensorView& data, const QType& qtype) {
  check_dtype(data, {DType::kUInt8});
  check_min_ndim(data, 1);
  require(data.shape[-1] % qtype.block_bytes == 0, "a row of data must be a whole number of ", qtype.name,
          " blocks of ", qtype.block_bytes, " bytes, got ", data.shape[-1], " bytes");
  return data.size(-1) / Size::fixed(qtype.block_bytes) * Size::fixed(qtype.block_elements);
}

// An output that will be written in full.
inline TensorView new_large_output(Caller& caller, const Sizes& sizes, DType dtype) {
  const TensorView out = caller.new_output(sizes, dtype);
  if (!out.on_gpu() && out.has_values) prefer_huge_pages(out.data, out.numel() * size_of(dtype));
  return out;
}

// Whether the tensor is rows of adjacent elements, at equal distances. The operators take such tensors as they are.
inline bool has_regular_rows(const TensorView& tensor) {
  return tensor.has_contiguous_rows() && tensor.collapse(tensor.ndim() - 1).has_value();
}

inline TensorView with_regular_rows(Caller& caller, const TensorView& tensor) {
  return has_regular_rows(tensor) ? tensor : caller.contiguous(tensor);
}

inline int64_t row_count(const TensorView& tensor) { return tensor.shape.without_last().numel(); }

// For a tensor with regular rows; in elements, and zero if there is only one row.
inline int64_t row_stride(const TensorView& tensor) { return tensor.collapse(tensor.ndim() - 1).value(); }

}  // namespace kernel_grid::gguf
