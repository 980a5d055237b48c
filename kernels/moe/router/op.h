// The operators that count and order a router's expert ids. docs/moe-ops.md describes them.
#pragma once

#include "kernels/moe/arguments.h"

namespace kernel_grid::moe {

void router_metadata(Caller& caller, const TensorView& ids, const TensorView& expert_cumsum, Size width);
void count_cumsum(Caller& caller, const TensorView& x, Size expert_count, bool do_cumsum);
void filter_scores(Caller& caller, const TensorView& probs, const TensorView& ids);
void filter_scores_backward(Caller& caller, const TensorView& ids, const TensorView& g);

}  // namespace kernel_grid::moe
