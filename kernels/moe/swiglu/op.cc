#include "kernels/moe/swiglu/op.h"

#include "kernels/moe/swiglu/cpu.h"
#include "kernels/moe/swiglu/swiglu_grid.h"

namespace kernel_grid::moe {
namespace {

// Returns the shape of the result.
Sizes check_input(const TensorView& x, const TensorView* scale) {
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
  return x.sizes().with_last(x.size(-1) / 2);
}

SwigluArgs describe_input(Caller& caller, const TensorView& x, const TensorView* scale) {
  return {.rows = x.shape.without_last().numel(),
          .width = static_cast<int>(x.shape[-1] / 2),
          .x = caller.contiguous(x).data,
          .row_scales = scale ? floats_of(caller.contiguous(*scale)) : AnyFloats{}};
}

void run(Caller& caller, SwigluWork work, const TensorView& x, const SwigluArgs& args) {
  if (!x.on_gpu()) return caller.run_on_cpu([&](int threads) { cpu::swiglu(work, x.dtype, args, threads); });
  const auto suits = [&](const swiglu_grid::Row& row) { return row.work == work && row.Element == to_string(x.dtype); };
  caller.launch_best("moe_ops' row kernel", swiglu_grid::entries(), suits, args);
}

// `shape` is that of the codes.
void quantize(Caller& caller, SwigluWork work, const TensorView& x, const TensorView* prob, const Sizes& shape,
              ScaleFormat format) {
  const Size rows = shape[0], width = shape[1], words = format.words(width.ceil_div(kScaleBlock));
  require(!format.ue8m0 || width.value() % (kScaleBlock * kScalesPerWord) == 0, "for UE8M0 scales, ",
          work == SwigluWork::kQuantize ? "half a row of " : "a row of ", x.name, " must be a multiple of ",
          kScaleBlock * kScalesPerWord, ", got shape ", x.shape);

  SwigluArgs args = describe_input(caller, x, prob);
  args.width = static_cast<int>(width.value());
  args.rule = format.rule();
  args.output = caller.new_output(shape, DType::kFloat8E4M3).data;
  // Each column of UE8M0 scales is a whole number of 16-byte units.
  const Size scale_rows = format.ue8m0 ? rows.round_up(4) : rows;
  args.padding_rows = static_cast<int>(scale_rows.value() - rows.value());
  args.layout = format.ue8m0 ? ScaleLayout{true, 1, scale_rows.value()} : ScaleLayout{false, words.value(), 1};
  args.block_scales =
      caller.new_output(format.ue8m0 ? Sizes{words, scale_rows} : Sizes{rows, words}, format.dtype()).data;
  run(caller, work, x, args);
}

}  // namespace

void swiglu_scale(Caller& caller, const TensorView& x, const TensorView& scale) {
  const Sizes shape = check_input(x, &scale);

  SwigluArgs args = describe_input(caller, x, &scale);
  args.output = caller.new_output(shape, x.dtype).data;
  run(caller, SwigluWork::kForward, x, args);
}

void swiglu_backward(Caller& caller, const TensorView& x, const TensorView* scale, const TensorView& g) {
  check_shape(g, values_of(check_input(x, scale)));
  check_dtype(g, {x.dtype});

  SwigluArgs args = describe_input(caller, x, scale);
  args.upstream = caller.contiguous(g).data;
  args.output = caller.new_output(x.sizes(), x.dtype).data;
  if (scale) {
    args.row_scale_gradients = floats_of(caller.new_output(scale->sizes(), scale->dtype));
  } else {
    caller.skip_output();
  }
  run(caller, SwigluWork::kBackward, x, args);
}

void swiglu_quantize(Caller& caller, const TensorView& x, const TensorView* prob, bool power_of_two, bool ue8m0) {
  check_dtype(x, {DType::kBFloat16, DType::kFloat16});
  check_ndim(x, 2);
  quantize(caller, SwigluWork::kQuantize, x, prob, check_input(x, prob), {power_of_two, ue8m0});
}

void quantize_rows(Caller& caller, const TensorView& x, bool power_of_two, bool ue8m0) {
  check_floats(x);
  check_matrix(x);
  quantize(caller, SwigluWork::kQuantizeInput, x, nullptr, x.sizes(), {power_of_two, ue8m0});
}

}  // namespace kernel_grid::moe
