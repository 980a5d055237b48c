// Makes floating-point output on the CPU. No format is known here, so there is one loop for each instruction set.
#pragma once

#include "kernels/runtime/host/dtype.h"
#include "kernels/shared/gguf_formats/block.h"

namespace kernel_grid::gguf {

// Each includes those before it. The loops of this file give the same values with all of them.
enum class InstructionSet { kPortable, kAvx2, kAvx512 };

InstructionSet best_instruction_set();

// The dtypes below are float32, float16 or bfloat16.

// Writes the 8 * count elements of the octets.
void expand_octets(const Octet* octets, int count, int zero_code, void* out, DType out_dtype,
                   InstructionSet instructions = best_instruction_set());

// `in` may have any alignment.
void convert_floats(const void* in, DType in_dtype, int count, void* out, DType out_dtype,
                    InstructionSet instructions = best_instruction_set());

}  // namespace kernel_grid::gguf
