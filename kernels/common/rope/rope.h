// Rotary position embedding on the GPU.
#pragma once

#include "kernels/common/dtype.h"
#include "kernels/common/rope/args.h"

namespace deep_select::rope {

// `dtype` is float32, float16 or bfloat16, and heads * pairs is below 2^31. Any alignment works, and so does an empty
// tensor. `device` is a CUDA ordinal. Throws a RuntimeError if the kernel cannot be launched.
void rotate(const Args& args, DType dtype, int device, void* stream);

}  // namespace deep_select::rope
