#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::gguf {

// Rotates [batch, length, heads, D] in place. The first three dimensions may have any strides.
void rope_in_place(Caller& caller, const Written& x, Size rotary_dim, Size start_pos, double freq_base,
                   bool interleaved, const TensorView* positions, const TensorView* inv_freq);

}  // namespace kernel_grid::gguf
