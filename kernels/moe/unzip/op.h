// The operators from token order to the padded expert layout. docs/moe-ops.md describes them.
#pragma once

#include "kernels/moe/arguments.h"

namespace kernel_grid::moe {

void unzip(Caller& caller, const TensorView& x, const TensorView* x_scale, const TensorView& ids,
           const TensorView& probs, int64_t experts, Counts counts, int64_t multiple, bool fill_output);
void unzip_gather(Caller& caller, const TensorView& x, const TensorView* x_scale, const TensorView& rowmap,
                  int64_t expert, Counts counts, int64_t multiple);
void unzip_slice(Caller& caller, const TensorView& x, const TensorView& rowmap, int64_t experts, Size total_size,
                 Size start_row, Size end_row);

}  // namespace kernel_grid::moe
