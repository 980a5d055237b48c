// The quantizers that have a closed form. Each writes one block from finite values.
#pragma once

#include <cstdint>

#include "kernels/shared/gguf_formats/linear.h"
#include "kernels/shared/gguf_formats/nonlinear.h"
#include "kernels/shared/gguf_formats/ternary.h"

namespace kernel_grid::gguf {

void encode(Q4_0, const float* x, uint8_t* block);
void encode(Q4_1, const float* x, uint8_t* block);
void encode(Q5_0, const float* x, uint8_t* block);
void encode(Q5_1, const float* x, uint8_t* block);
void encode(Q8_0, const float* x, uint8_t* block);
void encode(Q8_K, const float* x, uint8_t* block);
void encode(TQ1_0, const float* x, uint8_t* block);
void encode(TQ2_0, const float* x, uint8_t* block);
void encode(MXFP4, const float* x, uint8_t* block);

}  // namespace kernel_grid::gguf
