// A whole layer of experts, and its gradients. docs/moe-layer.md describes it.
#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// Gives the result. With `keep_hidden` and 16-bit weights it also gives the gates and values of every pair, which
// spare the backward pass a product.
void moe(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs, const TensorView& w_up,
         const TensorView& w_down, const TensorView* up_scales, const TensorView* down_scales, bool keep_hidden);

// Gives the gradients of x, probs, w_up and w_down. That of probs comes at no cost, and the others are skipped unless
// they are asked for. `gradient` is that of the result.
void moe_backward(Caller& caller, const TensorView& gradient, const TensorView& x, const TensorView& ids,
                  const TensorView& probs, const TensorView& w_up, const TensorView& w_down,
                  const TensorView* up_scales, const TensorView* down_scales, const TensorView* hidden, bool for_x,
                  bool for_up, bool for_down);

}  // namespace kernel_grid::grouped_gemm
