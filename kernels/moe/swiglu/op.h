// The operators that walk rows: SwiGLU, its gradient, and 1 x 128 quantization. docs/moe-ops.md describes them.
#pragma once

#include "kernels/moe/arguments.h"

namespace kernel_grid::moe {

void swiglu_scale(Caller& caller, const TensorView& x, const TensorView& scale);
void swiglu_backward(Caller& caller, const TensorView& x, const TensorView* scale, const TensorView& g);

// In these two, UE8M0 scales come out transposed, as [words, padded rows].
void swiglu_quantize(Caller& caller, const TensorView& x, const TensorView* prob, bool power_of_two, bool ue8m0);
void quantize_rows(Caller& caller, const TensorView& x, bool power_of_two, bool ue8m0);

}  // namespace kernel_grid::moe
