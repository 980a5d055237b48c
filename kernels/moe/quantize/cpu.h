// The tile quantizer on the CPU.
#pragma once

#include "kernels/moe/quantize/args.h"
#include "kernels/runtime/host/dtype.h"

namespace kernel_grid::moe::cpu {

// `dtype` is that of the input.
void tile_quantize(TileMode mode, DType dtype, const TileArgs& args, int threads);

}  // namespace kernel_grid::moe::cpu
