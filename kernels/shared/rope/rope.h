// Rotary position embedding on the GPU.
#pragma once

#include "kernels/runtime/host/caller.h"
#include "kernels/shared/rope/args.h"

namespace kernel_grid::rope {

// `dtype` is float32, float16 or bfloat16, and heads * pairs is below 2^31. Any alignment works, and so does an empty
// tensor.
void rotate(Caller& caller, const Args& args, DType dtype);

}  // namespace kernel_grid::rope
