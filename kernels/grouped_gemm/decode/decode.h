// The checks of FP8 operands, and the steps of the route that multiplies them in 16 bits.
#pragma once

#include "kernels/grouped_gemm/decode/args.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// Requires a size of the tensor to be whole blocks of scales, and returns their number.
int64_t whole_blocks(const TensorView& tensor, int dim);

void check_scales(const TensorView& scales, const Shape& shape);

// Weights are contiguous e4m3 of [E, O, I], with a scale for each 128 x 128.
void check_fp8_weights(const TensorView& weights, const TensorView& scales);

// Decodes a matrix of activations into `target`, which has a 16-bit type and room for it.
void decode_rows(Caller& caller, Decoding decoding, const TensorView& codes, const TensorView& scales,
                 const TensorView& target);

// Returns scratch. If `group_sizes` are on the GPU, the experts that have no rows are left unwritten.
TensorView decode_weights(Caller& caller, const TensorView& weights, const TensorView& scales,
                          const TensorView& group_sizes, DType dtype);

// Both are contiguous, and have the same number of elements.
void convert(Caller& caller, const TensorView& source, const TensorView& target, bool accumulate);

}  // namespace kernel_grid::grouped_gemm
