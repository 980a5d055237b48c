#include "kernels/gguf/rmsnorm/op.h"

#include <cmath>

#include "kernels/gguf/arguments.h"
#include "kernels/gguf/rmsnorm/cpu.h"
#include "kernels/gguf/rmsnorm/rmsnorm_grid.h"

namespace kernel_grid::gguf {

void rmsnorm(Caller& caller, const TensorView& x, const TensorView& weight, double eps) {
  check_floats(x);
  check_floats(weight);
  check_min_ndim(x, 1);
  check_shape(weight, {x.shape[-1]});
  require(std::isfinite(eps) && eps >= 0, "eps must be finite and not negative, got ", eps);
  const TensorView out = new_large_output(caller, x.sizes(), x.dtype);
  if (x.numel() == 0) return;

  const TensorView rows = with_regular_rows(caller, x);
  const RmsNormArgs args{.x = rows.data,
                         .x_stride = row_stride(rows),
                         .weight = caller.contiguous(weight).data,
                         .weight_dtype = weight.dtype,
                         .out = out.data,
                         .rows = row_count(x),
                         .width = x.shape[-1],
                         .eps = static_cast<float>(eps)};
  if (!x.on_gpu()) return caller.run_on_cpu([&](int threads) { rmsnorm_on_cpu(args, x.dtype, threads); });
  const auto has_dtype = [&](const rmsnorm_grid::Row& row) { return row.Element == to_string(x.dtype); };
  caller.launch_best("rmsnorm", rmsnorm_grid::entries(), has_dtype, args);
}

}  // namespace kernel_grid::gguf
