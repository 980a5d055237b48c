// Rotary position embedding for vision towers. docs/moe-ops.md describes it.
#pragma once

#include "kernels/moe/arguments.h"

namespace kernel_grid::moe {

// The inverse turns the other way, which is also the gradient.
void rotary(Caller& caller, const TensorView& x, const TensorView& freqs, bool inverse);

}  // namespace kernel_grid::moe
