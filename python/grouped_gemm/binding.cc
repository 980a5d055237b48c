// grouped_gemm._native. Errors name the arguments as the public functions do.
#include "kernels/grouped_gemm/operators.h"
#include "python/grouped_gemm/gmm_route.h"
#include "python/runtime/module.h"

using namespace kernel_grid::grouped_gemm;

// clang-format off
KERNEL_GRID_MODULE(_native,
    bind<gmm, "gmm(a, b, batch_sizes, trans_a, trans_b, c, accumulate) -> product">(),
    bind<gmm_fp8, "gmm_fp8(a, a_scales, b, b_scales, batch_sizes, out_dtype) -> product">(),
    bind<gmm_fp8_wgrad, "gmm_fp8_wgrad(a, a_scales, b, b_scales, out_dtype, out, accumulate) -> product">(),
    bind<moe, "moe(x, ids, probs, w_up, w_down, up_scales, down_scales) -> y">(),
    bind<moe_up, "moe_up(x, ids, probs, w_up, w_down, up_scales, down_scales) -> hidden">(),
    bind<moe_down, "moe_down(x, ids, probs, w_up, w_down, up_scales, down_scales, hidden) -> y">(),
    bind<moe_down_backward, "moe_down_backward(x, ids, probs, w_up, w_down, up_scales, down_scales, hidden, gradient, "
                            "for_down) -> (d_hidden, d_probs, d_down)">(),
    bind<moe_up_backward, "moe_up_backward(x, ids, probs, w_up, w_down, up_scales, down_scales, gradient, for_x, "
                          "for_up) -> (d_x, d_up)">(),
    bind<permute, "permute(input_act, indices, num_out_tokens) -> (permuted, row_id_map)">(),
    bind<unpermute, "unpermute(input_act, row_id_map, probs, tokens, slots) -> out">(),
    bind<unpermute_backward,
         "unpermute_backward(gradient, row_id_map, probs, slots, rows, for_input, input_act) -> (d_input, d_probs)">(),
    bind<sinkhorn, "sinkhorn(cost, tol, max_iters)">(),
    bind_function<set_cublas_loader>("set_cublas_loader"),
    bind_function<gpu_has_own_kernel>("gpu_has_own_kernel"))
// clang-format on
