// The operators from the padded expert layout back to token order. docs/moe-ops.md describes them.
#pragma once

#include <optional>

#include "kernels/moe/arguments.h"

namespace kernel_grid::moe {

// Without `chunk_rows`, `acc` is one tensor. An `acc` with no rows only has the arguments checked.
void zip_add(Caller& caller, WrittenTensors acc, const TensorView& rows, const TensorView& idx, Size zipped_rows,
             std::optional<Size> chunk_rows);

// Without `chunk_rows`, `probs` holds one tensor for each expert.
void zip_prob(Caller& caller, Tensors probs, const TensorView& rowmap, const TensorView& ids,
              std::optional<Size> chunk_rows);

void merge_cast(Caller& caller, Tensors chunks, DType dtype);

}  // namespace kernel_grid::moe
