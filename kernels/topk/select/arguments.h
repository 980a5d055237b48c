// The arguments of one top-k call: their checks, and their reduction to a Problem.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/runtime/host/tensor_view.h"
#include "kernels/topk/select/problem.h"

namespace kernel_grid::topk {

// Named as in the Python API. Absent tensors are null. All tensors are on one device.
struct Arguments {
  const TensorView* input;
  int64_t topk;
  bool sorted;
  const TensorView* begin;
  const TensorView* end;
  std::optional<DType> indices_type;
  bool sorted_index;
  const TensorView* output_idx;
  const TensorView* output_idx_offset;
  int64_t idx_oob_fill_value;
  double value_oob_fill_value;
  bool abort_when_nan_found;
  const TensorView* page_table;
  std::optional<int64_t> page_size;

  DType index_dtype() const { return indices_type.value_or(output_idx ? output_idx->dtype : DType::kInt64); }
  Shape output_shape() const { return input->shape.with_last(topk); }
};

// Throws TypeError or ValueError.
void validate(const Arguments& arguments);

// Whether a Problem can address the tensor as it is. If not, a contiguous copy has to stand in for it.
bool fits_as_rows(const TensorView& input_or_indices);
bool fits_as_row_integers(const TensorView& tensor);
bool fits_as_page_table(const TensorView& tensor);

// The arguments must be valid and every tensor must fit. `values` and `columns` are contiguous, or null.
Problem make_problem(const Arguments& arguments, const TensorView& indices, const TensorView* values,
                     const TensorView* columns);

}  // namespace kernel_grid::topk
