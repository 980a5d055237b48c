// deep_select._native. Errors name the arguments as the public functions do.
#include "kernels/sampling/operators.h"
#include "kernels/topk/operators.h"
#include "python/deep_select/diagnostics.h"
#include "python/runtime/module.h"

using namespace kernel_grid;

// clang-format off
KERNEL_GRID_MODULE(_native,
    bind<topk::select_rows,
         "select_rows(input, topk, sorted, begin, end, indices_type, sorted_index, output_idx, output_idx_offset, "
         "idx_oob_fill_value, value_oob_fill_value, return_value, abort_when_nan_found, do_check_nan, page_table, "
         "page_size, page_table_rows, relative, output_raw_idx, nan_marker, output_value, return_columns) "
         "-> (values, indices, columns)">(),
    bind<topk::link_values, "link_values(input, values, columns) -> linked">(),
    bind<sampling::sample,
         "sample(logits, temperature, temperature, top_k, top_k, top_p, top_p, min_p, min_p, joint, seed, seed, "
         "position, position, logprobs) -> (tokens, logprob, top_tokens, top_logprobs)">(),
    bind<sampling::filter_logits,
         "filter_logits(logits, temperature, temperature, top_k, top_k, top_p, top_p, min_p, min_p, joint, out) "
         "-> filtered">(),
    bind_function<diagnostics::gpus>("gpus"),
    bind_function<diagnostics::variants>("variants"),
    bind_function<diagnostics::force_variant>("force_variant"),
    bind_function<diagnostics::plan>("plan"),
    bind_function<diagnostics::select_from_list>("select_from_list"))
// clang-format on
