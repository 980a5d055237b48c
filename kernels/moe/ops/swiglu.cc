#include "kernels/moe/ops/arguments.h"

namespace kernel_grid::moe {
namespace {

// Returns the shape of the result.
Shape check_input(const TensorView& x, const TensorView* scale) {
  check_floats(x);
  check_min_ndim(x, 1);
  require(x.shape[-1] % 2 == 0, x.name, " must have an even last dimension, got shape ", x.shape);
  const int64_t rows = x.shape.without_last().numel();
  check_at_most(x, "rows", rows, kMaxRows);
  check_at_most(x, "columns", x.shape[-1], kMaxWidth);
  if (scale) {
    check_floats(*scale);
    require(scale->numel() == rows, scale->name, " must have one element for each of the ", rows, " rows of ", x.name,
            ", got shape ", scale->shape);
  }
  return x.shape.with_last(x.shape[-1] / 2);
}

SwigluArgs describe_input(Caller& caller, const TensorView& x, const TensorView* scale) {
  return {.rows = x.shape.without_last().numel(),
          .width = static_cast<int>(x.shape[-1] / 2),
          .x = caller.contiguous(x).data,
          .row_scales = scale ? floats_of(caller.contiguous(*scale)) : AnyFloats{}};
}

}  // namespace

void swiglu_scale(Caller& caller, const TensorView& x, const TensorView& scale) {
  const Shape shape = check_input(x, &scale);

  SwigluArgs args = describe_input(caller, x, &scale);
  args.output = caller.new_output(shape, x.dtype).data;
  caller.run([&](const Execution& on) { run_swiglu(on, SwigluWork::kForward, x.dtype, args); });
}

void swiglu_backward(Caller& caller, const TensorView& x, const TensorView* scale, const TensorView& g) {
  check_shape(g, check_input(x, scale));
  check_dtype(g, {x.dtype});

  SwigluArgs args = describe_input(caller, x, scale);
  args.upstream = caller.contiguous(g).data;
  args.output = caller.new_output(x.shape, x.dtype).data;
  if (scale) args.row_scale_gradients = floats_of(caller.new_output(scale->shape, scale->dtype));
  caller.run([&](const Execution& on) { run_swiglu(on, SwigluWork::kBackward, x.dtype, args); });
}

void swiglu_quantize(Caller& caller, const TensorView& x, const TensorView* prob, ScaleFormat format) {
  check_dtype(x, {DType::kBFloat16, DType::kFloat16});
  check_ndim(x, 2);
  const Shape shape = check_input(x, prob);
  const int64_t rows = shape[0], width = shape[1], words = format.words(ceil_div(width, kScaleBlock));
  require(!format.ue8m0 || width % (kScaleBlock * kScalesPerWord) == 0, "for UE8M0 scales, half a row of ", x.name,
          " must be a multiple of ", kScaleBlock * kScalesPerWord, ", got shape ", x.shape);

  SwigluArgs args = describe_input(caller, x, prob);
  args.rule = format.rule();
  args.output = caller.new_output(shape, DType::kFloat8E4M3).data;
  // Each column of UE8M0 scales is a whole number of 16-byte units.
  const int64_t scale_rows = format.ue8m0 ? round_up(rows, 4) : rows;
  args.padding_rows = static_cast<int>(scale_rows - rows);
  args.layout = format.ue8m0 ? ScaleLayout{true, 1, scale_rows} : ScaleLayout{false, words, 1};
  args.block_scales =
      caller.new_output(format.ue8m0 ? Shape{words, scale_rows} : Shape{rows, words}, format.dtype()).data;
  caller.run([&](const Execution& on) { run_swiglu(on, SwigluWork::kQuantize, x.dtype, args); });
}

}  // namespace kernel_grid::moe
