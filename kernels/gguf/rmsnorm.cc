#include <cmath>

#include "kernels/gguf/args.h"
#include "kernels/gguf/gpu/rmsnorm_grid.h"
#include "kernels/gguf/ops.h"
#include "kernels/gguf/rows.h"
#include "kernels/runtime/host/launch_best.h"

namespace kernel_grid::gguf {

void check_rmsnorm(const TensorView& x, const TensorView& weight, double eps) {
  check_float_dtype(x.name, x.dtype);
  check_float_dtype(weight.name, weight.dtype);
  check_min_ndim(x, 1);
  check_shape(weight, {x.shape[-1]});
  require(std::isfinite(eps) && eps >= 0, "eps must be finite and not negative, got ", eps);
  check_on_gpu(x);
}

void rmsnorm(const TensorView& x, const TensorView& weight, double eps, const TensorView& out, Execution execution) {
  if (x.numel() == 0) return;
  const RmsNormArgs args{.x = x.data,
                         .x_stride = row_stride(x),
                         .weight = weight.data,
                         .weight_dtype = weight.dtype,
                         .out = out.data,
                         .rows = row_count(x),
                         .width = x.shape[-1],
                         .eps = static_cast<float>(eps)};
  const auto has_dtype = [&](const rmsnorm_grid::Row& row) { return row.Element == to_string(x.dtype); };
  launch_best("rmsnorm", rmsnorm_grid::entries(), has_dtype, args, x.device, execution.stream);
}

}  // namespace kernel_grid::gguf
