// The kernels that also run on the CPU. `dtype` is that of the input.
#pragma once

#include "kernels/moe/swiglu_args.h"
#include "kernels/moe/tile_args.h"
#include "kernels/runtime/host/dtype.h"

namespace kernel_grid::moe::cpu {

void swiglu(SwigluWork work, DType dtype, const SwigluArgs& args, int threads);

void tile_quantize(TileMode mode, DType dtype, const TileArgs& args, int threads);

}  // namespace kernel_grid::moe::cpu
