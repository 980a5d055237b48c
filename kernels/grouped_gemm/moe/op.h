// A whole layer of experts, and its gradients. docs/moe-layer.md describes it.
//
// Training takes the layer in two halves, between which lie the gates and values of every pair, called `hidden`. To
// autograd each half is a step of its own, so it frees `hidden` before the gradient of w_up is allocated. Every
// operator takes and checks all the arguments of the layer.
#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// Gives the result.
void moe(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs, const TensorView& w_up,
         const TensorView& w_down, const TensorView* up_scales, const TensorView* down_scales);

// Gives `hidden`, in the order of the experts. The rows past the local pairs' are zero, as are those of its gradient.
void moe_up(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs, const TensorView& w_up,
            const TensorView& w_down, const TensorView* up_scales, const TensorView* down_scales);

// Gives the result from `hidden`.
void moe_down(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs,
              const TensorView& w_up, const TensorView& w_down, const TensorView* up_scales,
              const TensorView* down_scales, const TensorView& hidden);

// From the gradient of the result, gives those of `hidden`, of probs and, if it is asked for, of w_down.
void moe_down_backward(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs,
                       const TensorView& w_up, const TensorView& w_down, const TensorView* up_scales,
                       const TensorView* down_scales, const TensorView& hidden, const TensorView& gradient,
                       bool for_down);

// From the gradient of `hidden`, gives those of x and w_up that are asked for.
void moe_up_backward(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs,
                     const TensorView& w_up, const TensorView& w_down, const TensorView* up_scales,
                     const TensorView* down_scales, const TensorView& gradient, bool for_x, bool for_up);

}  // namespace kernel_grid::grouped_gemm
