// The arguments of one top-k call: their checks, and their reduction to a Problem.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/runtime/host/caller.h"
#include "kernels/topk/select/problem.h"

namespace kernel_grid::topk {

// Named as in the Python API. Absent tensors are null. All tensors are on one device.
struct Arguments {
  const TensorView& input;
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
  bool do_check_nan;
  const TensorView* page_table;
  std::optional<int64_t> page_size;
  const TensorView* page_table_rows;
  bool relative;
  const TensorView* output_raw_idx;
  int64_t nan_marker;
  const TensorView* output_value;

  DType index_dtype() const { return indices_type.value_or(output_idx ? output_idx->dtype : DType::kInt64); }
};

// Throws TypeError or ValueError.
void validate(const Arguments& arguments);

// Whether a Problem can address the tensor as rows of the input or of an output.
bool fits_as_rows(const TensorView& tensor);

// Everything but the outputs. The arguments must be valid. Those that a Problem cannot address are copied first.
Problem make_problem(Caller& caller, const Arguments& arguments);

}  // namespace kernel_grid::topk
