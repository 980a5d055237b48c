// Rotary position embedding on the GPU.
#pragma once

#include "kernels/runtime/host/dtype.h"
#include "kernels/shared/rope/args.h"

namespace kernel_grid::rope {

// `dtype` is float32, float16 or bfloat16, and heads * pairs is below 2^31. Any alignment works, and so does an empty
// tensor. `device` is a CUDA ordinal. Throws a RuntimeError if the kernel cannot be launched.
void rotate(const Args& args, DType dtype, int device, void* stream);

}  // namespace kernel_grid::rope
