#pragma once

#include "kernels/gguf/cpu/floats.h"
#include "kernels/gguf/linear/args.h"
#include "kernels/gguf/qtype.h"

namespace kernel_grid::gguf {

// A row of weights is decoded once for this many tokens.
inline constexpr int kCpuTileTokens = 32;

// `widened` has room for all rows of x as float32. It is not used if x is float32.
void multiply_on_cpu(const Product& product, const QType& qtype, float* widened, int threads,
                     InstructionSet instructions = best_instruction_set());

}  // namespace kernel_grid::gguf
