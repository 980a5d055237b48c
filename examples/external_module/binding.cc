#include "python/runtime/module.h"
#include "tunings.h"

namespace {

using namespace kernel_grid;

void saxpy_op(Caller& caller, const TensorView& x, const Written& y, double a) {
  check_dtype(x, {DType::kFloat32});
  check_dtype(y, {DType::kFloat32});
  check_shape(y, x.shape);
  check_contiguous(y);
  if (x.data != y.data) check_no_overlap(y, x);
  check_on_gpu(x);

  const saxpy::Args args{static_cast<float>(a), caller.contiguous(x).as<float>(), y.as<float>(), x.numel()};
  const int threads = args.count < 65536 ? 128 : 512;
  if (args.count == 0) return;
  caller.launch_best("saxpy", saxpy::tunings::entries(), [&](const auto& row) { return row.threads == threads; }, args);
}

}  // namespace

KERNEL_GRID_MODULE(_native, bind<saxpy_op, "saxpy(x, y, a)">())
