// The kernels that also run on the CPU. `dtype` is that of the input.
#pragma once

#include "kernels/common/dtype.h"
#include "kernels/moe/swiglu_args.h"
#include "kernels/moe/tile_args.h"

namespace deep_select::moe::cpu {

void swiglu(SwigluWork work, DType dtype, const SwigluArgs& args, int threads);

void tile_quantize(TileMode mode, DType dtype, const TileArgs& args, int threads);

}  // namespace deep_select::moe::cpu
