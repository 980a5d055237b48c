#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::gguf {

// Decodes all of `data`, into `out` if that is given and else into an output.
void dequantize(Caller& caller, const TensorView& data, int64_t qtype, DType dtype, const Written* out);

// Decodes the rows `ids` of a matrix, or the matrices `ids` of a stack.
void embed(Caller& caller, const TensorView& ids, const TensorView& data, int64_t qtype, DType dtype);

}  // namespace kernel_grid::gguf
