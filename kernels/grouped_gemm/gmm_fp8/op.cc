#include "kernels/grouped_gemm/gmm_fp8/op.h"

#include <algorithm>

#include "kernels/grouped_gemm/clear.h"
#include "kernels/grouped_gemm/decode/decode.h"
#include "kernels/grouped_gemm/gemv/plan.h"
#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/grouped_gemm/gmm/op.h"
#include "kernels/grouped_gemm/slab/plan.h"

namespace kernel_grid::grouped_gemm {

void gmm_fp8(Caller& caller, const TensorView& a, const TensorView& a_scales, const TensorView& b,
             const TensorView& b_scales, const OnEitherDevice& batch_sizes, DType out_dtype) {
  check_dtype(a, {DType::kFloat8E4M3});
  check_ndim(a, 2);
  check_at_most(a, "rows", a.shape[0], kMaxSize);
  check_scales(a_scales, {a.shape[0], whole_blocks(a, 1)});
  check_fp8_weights(b, b_scales);
  check_group_sizes(batch_sizes, a.shape[0]);
  check_shape(b, {batch_sizes.numel(), b.shape[1], a.shape[1]});
  check_floats("out_dtype", out_dtype);
  check_on_gpu(a);

  const TensorView c = caller.new_output({a.size(0), b.size(1)}, out_dtype);
  if (a.numel() == 0 || b.numel() == 0) return clear(caller, c);

  const bool in_fp8 = multiplies_fp8(caller.gpu());
  if (in_fp8 && gemv::suits(a.shape[0], b.shape[0], std::max(b.shape[1], b.shape[2]))) {
    return gemv::launch_product(caller, a.dtype,
                                {.a = caller.contiguous(a, kRowAlignment).data,
                                 .a_scales = a_scales.as<float>(),
                                 .scale_row_stride = a_scales.strides[0],
                                 .scale_block_stride = a_scales.strides[1],
                                 .b = gemv::weights_of(caller, b, &b_scales),
                                 .c = {c.data, c.dtype},
                                 .rows = static_cast<int32_t>(a.shape[0]),
                                 .sizes = sizes_for_kernel(caller, batch_sizes)});
  }
  if (in_fp8) {
    return slab::launch_product(caller, a.dtype, slab::Product::kPlain,
                                {.a = caller.contiguous(a, kRowAlignment).data,
                                 .b = caller.contiguous(b, kRowAlignment).data,
                                 .c = slab::output_of(c),
                                 .rows = static_cast<int32_t>(a.shape[0]),
                                 .depth = static_cast<int32_t>(a.shape[1]),
                                 .a_scales = slab::row_scales_of(a_scales),
                                 .b_scales = caller.contiguous(b_scales).as<float>(),
                                 .zero_unowned_rows = true,
                                 .sizes = sizes_for_kernel(caller, batch_sizes)});
  }

  // bfloat16 has the range of the scales, which float16 lacks.
  const TensorView rows = caller.new_scratch(a.shape, DType::kBFloat16);
  decode_rows(caller, Decoding::kRows, a, a_scales, rows);
  const TensorView weights = decode_weights(caller, b, b_scales, batch_sizes, rows.dtype);
  const TensorView product = c.dtype == rows.dtype ? c : caller.new_scratch(c.shape, rows.dtype);
  multiply(caller, gmm_problem(rows, weights, product, Transpose::kB), batch_sizes);
  if (c.dtype != product.dtype) convert(caller, product, c, false);
}

}  // namespace kernel_grid::grouped_gemm
