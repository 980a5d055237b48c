// The quantizers that work on 128 x 128 tiles. docs/moe-ops.md describes them.
#pragma once

#include "kernels/moe/arguments.h"

namespace kernel_grid::moe {

void transpose_split_quantize(Caller& caller, const TensorView& x, const TensorView* input_scales, WrittenTensors outs,
                              WrittenTensors scales, Counts counts, bool power_of_two, bool ue8m0);
void stack_quantize(Caller& caller, Tensors matrices, bool transpose, bool power_of_two, bool ue8m0,
                    bool transpose_scales);

}  // namespace kernel_grid::moe
