// grouped_gemm._native. Errors name the arguments as the public functions do.
#include "kernels/grouped_gemm/gmm/op.h"
#include "kernels/grouped_gemm/permute/op.h"
#include "kernels/grouped_gemm/sinkhorn/op.h"
#include "python/grouped_gemm/gmm_route.h"
#include "python/runtime/module.h"

using namespace kernel_grid::grouped_gemm;

// clang-format off
KERNEL_GRID_MODULE(_native,
    bind<gmm, "gmm(a, b, batch_sizes, trans_a, trans_b, c) -> product">(),
    bind<permute, "permute(input_act, indices, num_out_tokens) -> (permuted, row_id_map)">(),
    bind<unpermute, "unpermute(input_act, row_id_map, probs, tokens, slots) -> out">(),
    bind<unpermute_backward,
         "unpermute_backward(gradient, row_id_map, probs, slots, rows, for_input, input_act) -> (d_input, d_probs)">(),
    bind<sinkhorn, "sinkhorn(cost, tol, max_iters)">(),
    bind_function<set_cublas_loader>("set_cublas_loader"),
    bind_function<gpu_has_own_kernel>("gpu_has_own_kernel"))
// clang-format on
