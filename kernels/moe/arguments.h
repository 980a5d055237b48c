// Checks and views that several operators share.
#pragma once

#include "kernels/runtime/device/any_type.h"
#include "kernels/runtime/host/caller.h"
#include "kernels/shared/fp8/block_scale.h"

namespace kernel_grid::moe {

// Rows and positions are int32, as in a rowmap.
inline constexpr int64_t kMaxRows = INT32_MAX;

// Leaves a kernel room to step past the end of a row in 32 bits.
inline constexpr int64_t kMaxWidth = 1 << 30;

// Tokens per expert, from the host.
using Counts = std::span<const Size>;

struct ScaleFormat {
  bool power_of_two;
  bool ue8m0;

  BlockRule rule(float floor = 0) const { return {floor, power_of_two || ue8m0}; }
  DType dtype() const { return ue8m0 ? DType::kInt32 : DType::kFloat32; }
  Size words(Size blocks) const { return ue8m0 ? blocks.ceil_div(kScalesPerWord) : blocks; }
};

inline void check_matrix(const TensorView& tensor) {
  check_ndim(tensor, 2);
  check_at_most(tensor, "rows", tensor.shape[0], kMaxRows);
  check_at_most(tensor, "columns", tensor.shape[1], kMaxWidth);
}

inline void check_rowmap(const TensorView& rowmap) {
  check_dtype(rowmap, {DType::kInt32});
  check_matrix(rowmap);
}

inline void check_same_rows(const TensorView& tensor, const TensorView& other) {
  require(tensor.shape[0] == other.shape[0], tensor.name, " must have as many rows as ", other.name, " (",
          other.shape[0], "), got shape ", tensor.shape);
}

inline void check_one_per_expert(const char* name, size_t items, int64_t experts) {
  require(static_cast<int64_t>(items) == experts, name, " must have one item for each of the ", experts,
          " experts, got ", items);
}

inline void check_one_dtype(Tensors tensors) {
  for (const TensorView& tensor : tensors) {
    require<TypeError>(tensor.dtype == tensors[0].dtype, "the items of ", tensor.name, " must have one dtype, got ",
                       tensors[0].dtype, " and ", tensor.dtype);
  }
}

// Returns the rows of the padded expert layout.
inline Size check_counts(Counts counts, int64_t multiple) {
  check_range("padding_multiplex", multiple, 1, kMaxRows);
  Size rows = 0;
  for (const Size count : counts) {
    check_range("every item of tokens_per_expert", count.value(), 0, kMaxRows);
    rows = rows + count.round_up(Size::fixed(multiple));
  }
  require(rows.value() <= kMaxRows, "tokens_per_expert must add up to at most ", kMaxRows, " padded rows, got ",
          rows.value());
  return rows;
}

inline AnyFloats floats_of(const TensorView& tensor) { return {tensor.data, tensor.dtype}; }
inline AnyInts ints_of(const TensorView& tensor) { return {tensor.data, tensor.dtype}; }

inline void* element_at(const TensorView& tensor, int64_t index) {
  return tensor.as<char>() + index * size_of(tensor.dtype);
}

}  // namespace kernel_grid::moe
