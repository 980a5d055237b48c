// One token's product with a row, on x86-64. The weights go from their blocks to the multiplier in registers.
#pragma once

#include <cstdint>

#include "kernels/gguf/cpu/floats.h"

namespace kernel_grid::gguf {

// Of `count` weights, a whole number of blocks, and x.
using BlockDot = float (*)(const uint8_t* blocks, int count, const float* x);

// These give null on other processors. The caller checks that this CPU has the instructions.
BlockDot find_avx2_dot(int qtype_id);    // for all formats but the floats held as bytes
BlockDot find_avx512_dot(int qtype_id);  // for those that most files consist of

// The fastest that these instructions allow, or null.
inline BlockDot find_block_dot(int qtype_id, InstructionSet instructions) {
  const BlockDot wide = instructions >= InstructionSet::kAvx512 ? find_avx512_dot(qtype_id) : nullptr;
  return wide ? wide : instructions >= InstructionSet::kAvx2 ? find_avx2_dot(qtype_id) : nullptr;
}

}  // namespace kernel_grid::gguf
