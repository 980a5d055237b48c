// Decides which calls the matrix-vector kernels take.
#pragma once

#include "kernels/grouped_gemm/gemv/args.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm::gemv {

// Whether they are the faster ones for `rows` rows, or pairs, among that many experts. `widest` is the larger size of
// an expert's matrix.
bool suits(int64_t rows, int64_t experts, int64_t widest);

// Copies what is not contiguous or aligned. `scales` is null unless the weights are FP8.
Weights weights_of(Caller& caller, const TensorView& weights, const TensorView* scales);

// `dtype` is that of a and b. Only Hopper has this kernel.
void launch_product(Caller& caller, DType dtype, const ProductArgs& args);

void launch_layer(Caller& caller, DType dtype, DType weight_dtype, const LayerArgs& args);

}  // namespace kernel_grid::grouped_gemm::gemv
