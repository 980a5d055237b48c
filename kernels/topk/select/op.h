// Top-k along the last dimension. docs/topk.md has the contract.
#pragma once

#include <optional>

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::topk {

// Its results are (values, indices, columns), of which it skips those that are not wanted or go to a given buffer.
// `columns` are the plain columns of the winners, and -1 elsewhere, which is what a backward pass needs.
void select_rows(Caller& caller, const TensorView& input, Size topk, bool sorted, const TensorView* begin,
                 const TensorView* end, std::optional<DType> indices_type, bool sorted_index, const Written* output_idx,
                 const TensorView* output_idx_offset, Size idx_oob_fill_value, double value_oob_fill_value,
                 bool return_value, bool abort_when_nan_found, bool do_check_nan, const TensorView* page_table,
                 std::optional<Size> page_size, const TensorView* page_table_rows, bool relative,
                 const Written* output_raw_idx, Size nan_marker, const Written* output_value, bool return_columns);

// Its result is a copy of `values`. Frameworks differentiate no call that writes to an argument, so this one carries
// the gradient from the values of such a call to its `input`.
void link_values(Caller& caller, const TensorView& input, const TensorView& values, const TensorView& columns);

}  // namespace kernel_grid::topk
