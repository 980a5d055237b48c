// The row kernels on the CPU.
#pragma once

#include "kernels/moe/swiglu/args.h"

namespace kernel_grid::moe::cpu {

// `dtype` is that of the input.
void swiglu(SwigluWork work, DType dtype, const SwigluArgs& args, int threads);

}  // namespace kernel_grid::moe::cpu
