// moe_ops._native. Errors name the arguments as the public functions do.
#include "kernels/moe/operators.h"
#include "python/runtime/module.h"

using namespace kernel_grid::moe;

// clang-format off
KERNEL_GRID_MODULE(_native,
    bind<swiglu_scale, "swiglu_scale(x, scale) -> y">(),
    bind<swiglu_backward, "swiglu_backward(x, scale, g) -> (dx, dscale)">(),
    bind<swiglu_quantize, "swiglu_quantize(x, prob, using_pow2_scaling, use_ue8m0) -> (codes, scales)">(),
    bind<quantize_rows, "quantize_rows(x, using_pow2_scaling, use_ue8m0) -> (codes, scales)">(),
    bind<transpose_split_quantize,
         "transpose_split_quantize(x, input_scales, outs, scales, tokens_per_expert, pow_2_scales, use_ue8m0)">(),
    bind<stack_quantize,
         "stack_quantize(X, transpose, using_pow2_scaling, using_ue8m0_scale, output_scale_transpose)"
         " -> (codes, scales)">(),
    bind<unzip,
         "unzip(X, Xscale, ids, probs, num_experts, tokens_per_expert, padding_multiplex, fill_output)"
         " -> (X_out, rowmap, probs_out, scale_out)">(),
    bind<unzip_gather,
         "unzip_gather(x, x_scale, rowmap, expert_id, tokens_per_expert, padding_multiplex) -> (x_e, scale_e, idx)">(),
    bind<unzip_slice, "unzip_slice(x, rowmap, num_experts, total_unzipped_rows, start_idx, end_idx) -> idx">(),
    bind<zip_add, "zip_add(acc, rows, idx, zipped_rows, subbatch_rows)">(),
    bind<zip_prob, "zip_prob(probs, rowmap, ids, subbatch_rows) -> zipped">(),
    bind<merge_cast, "merge_cast(x, dtype) -> merged">(),
    bind<router_metadata, "router_metadata(ids, expert_cumsum, K) -> (offsets, tokens, order, inverse, starts)">(),
    bind<count_cumsum, "count_cumsum(x, E, do_cumsum) -> (counts, sums)">(),
    bind<filter_scores, "filter_scores(probs, ids) -> kept">(),
    bind<filter_scores_backward, "filter_scores_backward(ids, g) -> spread">(),
    bind<rotary, "rotary(x, freqs, inverse) -> y">())
// clang-format on
