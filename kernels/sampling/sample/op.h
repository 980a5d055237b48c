// The two operators of the sampler. docs/sampling.md is their contract.
//
// A setting that may differ between rows is a pair of parameters: a tensor of the leading shape of `logits`, or null,
// and the number that serves all rows in that case.
#pragma once

#include <optional>

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::sampling {

// The results are (tokens, logprob, top_tokens, top_logprobs). The last three are skipped without `logprobs`.
void sample(Caller& caller, const TensorView& logits, const TensorView* temperatures, double temperature,
            const TensorView* top_ks, Size top_k, const TensorView* top_ps, double top_p, const TensorView* min_ps,
            double min_p, bool joint, const TensorView* seeds, Size seed, const TensorView* positions, Size position,
            std::optional<int64_t> logprobs);

// The one result is skipped if there is an `out`.
void filter_logits(Caller& caller, const TensorView& logits, const TensorView* temperatures, double temperature,
                   const TensorView* top_ks, Size top_k, const TensorView* top_ps, double top_p,
                   const TensorView* min_ps, double min_p, bool joint, const Written* out);

}  // namespace kernel_grid::sampling
