// Token permutation. docs/grouped-gemm.md describes the public functions over these operators.
#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

// Gives the permuted rows and the map.
void permute(Caller& caller, const TensorView& input, const TensorView& indices, Size num_out_tokens);

// `row_id_map` is slot-major. Without `probs` it may have more than `tokens * slots` entries, and if `permuted` has no
// elements it may have none.
void unpermute(Caller& caller, const TensorView& permuted, const TensorView& row_id_map, const TensorView* probs,
               Size tokens, Size slots);

// `gradient` is that of unpermute's result, whose input had `rows` rows. It gives the gradient of that input if
// `for_input`, and that of `probs` if the input is given as `permuted`.
void unpermute_backward(Caller& caller, const TensorView& gradient, const TensorView& row_id_map,
                        const TensorView* probs, Size slots, Size rows, bool for_input, const TensorView* permuted);

}  // namespace kernel_grid::grouped_gemm
