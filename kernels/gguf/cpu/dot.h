// Dot products on the CPU, summed in float32. No format is known here, so there is one loop for each instruction set.
// The sets add in different orders, so their results differ in the last bits.
#pragma once

#include <cstdint>

#include "kernels/gguf/cpu/floats.h"

namespace kernel_grid::gguf {

// Adds to sums[t] the product of `count` weights, and as many elements of x[t] from `first` on, for each t < tokens.
void add_dots(const float* weights, int count, const float* const* x, int64_t first, int tokens, float* sums,
              InstructionSet instructions);

}  // namespace kernel_grid::gguf
