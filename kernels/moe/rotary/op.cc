#include "kernels/moe/rotary/op.h"

#include "kernels/moe/steps/run.h"
#include "kernels/shared/rope/rope.h"

namespace kernel_grid::moe {
namespace {

rope::Strides strides_of(const TensorView& tensor) {
  return {tensor.ndim() == 4 ? tensor.strides[0] : 0, tensor.strides[-3], tensor.strides[-2]};
}

}  // namespace

void rotary(Caller& caller, const TensorView& x, const TensorView& freqs, bool inverse) {
  check_floats(x);
  require((x.ndim() == 3 || x.ndim() == 4) && x.shape[-1] % 2 == 0, x.name,
          " must be [S, heads, D] or [B, S, heads, D] with an even D, got shape ", x.shape);
  const int64_t length = x.shape[-3], heads = x.shape[-2], pairs = x.shape[-1] / 2;
  check_at_most(x, "elements in a token", heads * x.shape[-1], kMaxWidth);
  check_floats(freqs);
  check_shape(freqs, {length, pairs});
  check_on_gpu(x);

  const TensorView input = x.has_contiguous_rows() ? x : caller.contiguous(x), given = caller.contiguous(freqs);
  const TensorView angles = given.dtype == DType::kFloat32 ? given : caller.new_scratch(given.shape, DType::kFloat32);
  const TensorView out = caller.new_output(x.sizes(), x.dtype);
  if (given.dtype != angles.dtype) convert(caller, floats_of(given), floats_of(angles), given.numel());
  const rope::Args args{.input = input.data,
                        .output = out.data,
                        .input_strides = strides_of(input),
                        .output_strides = strides_of(out),
                        .batch = x.ndim() == 4 ? x.shape[0] : 1,
                        .length = length,
                        .heads = static_cast<int>(heads),
                        .pairs = static_cast<int>(pairs),
                        .angles = angles.as<float>(),
                        .inverse = inverse};
  rope::rotate(caller, args, x.dtype);
}

}  // namespace kernel_grid::moe
