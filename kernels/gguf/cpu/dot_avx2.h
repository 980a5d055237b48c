// One token's product with a row, on x86-64 with AVX2. The weights go from their blocks to the multiplier in registers.
#pragma once

#include <cstdint>

namespace kernel_grid::gguf {

// Of `count` weights, a whole number of blocks, and x.
using BlockDot = float (*)(const uint8_t* blocks, int count, const float* x);

// Null for the floats held as bytes, and on other processors. The caller checks that this CPU has the instructions.
BlockDot find_avx2_dot(int qtype_id);

}  // namespace kernel_grid::gguf
