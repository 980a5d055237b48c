#include "kernels/grouped_gemm/moe/op.h"

#include <optional>

#include "kernels/grouped_gemm/clear.h"
#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/grouped_gemm/gmm/op.h"
#include "kernels/grouped_gemm/moe/layer.h"
#include "kernels/grouped_gemm/moe/quantize_grid.h"
#include "kernels/grouped_gemm/slab/plan.h"
#include "kernels/shared/fp8/block_scale.h"

namespace kernel_grid::grouped_gemm {
namespace {

using MaybeTensor = std::optional<TensorView>;

MaybeTensor output_if(Caller& caller, bool wanted, const Sizes& sizes, DType dtype) {
  if (wanted) return caller.new_output(sizes, dtype);
  caller.skip_output();
  return std::nullopt;
}

void clear_all(Caller& caller, std::initializer_list<MaybeTensor> outputs) {
  for (const MaybeTensor& output : outputs) {
    if (output) clear(caller, *output);
  }
}

// Both routes return each pair's row of the result, before its probability. That takes the place of the copies of the
// tokens, which the first product has read by then.
TensorView experts_in_fp8(Caller& caller, const Layer& layer, const ExpertRows& experts) {
  const int64_t pairs = layer.pairs();
  const auto new_scales = [&](int64_t columns) {
    return caller.new_scratch({pairs, columns / kScaleBlock}, DType::kFloat32);
  };
  const TensorView rows = experts.new_matrix(layer.width()), row_scales = new_scales(layer.width());
  const TensorView activations = caller.new_scratch({pairs, layer.inner_width()}, DType::kFloat8E4M3);
  const TensorView activation_scales = new_scales(layer.inner_width());
  const auto product = [&](const TensorView& a, const TensorView& a_scales, const TensorView& b,
                           const TensorView& b_scales, const TensorView& c) {
    return slab::Args{.a = a.data,
                      .b = caller.contiguous(b, kRowAlignment).data,
                      .c = slab::output_of(c),
                      .rows = static_cast<int32_t>(pairs),
                      .depth = static_cast<int32_t>(b.shape[2]),
                      .a_scales = slab::row_scales_of(a_scales),
                      .b_scales = caller.contiguous(b_scales).as<float>(),
                      .sizes = sizes_for_kernel(caller, experts.counts())};
  };
  // Only a wide tile holds all the activations that share a scale. For small groups narrow tiles gain more than a
  // launch of its own costs.
  const bool quantizes_apart = slab::groups_are_small(pairs, experts.counts().numel());
  const TensorView gated = quantizes_apart ? caller.new_scratch(activations.shape, DType::kBFloat16) : activations;
  slab::Args up = product(rows, row_scales, layer.w_up, *layer.up_scales, gated);
  up.c_scales = slab::row_scales_of(activation_scales);
  slab::Args down = product(activations, activation_scales, layer.w_down, *layer.down_scales, rows);
  down.sizes_are_settled = true;

  experts.spread(layer.x, rows, &row_scales);
  slab::launch_product(caller, DType::kFloat8E4M3, slab::Product::kSwiglu, up);
  if (quantizes_apart) {
    caller.launch_best("the quantization of activations", quantize_grid::entries(),
                       QuantizeArgs{gated.data, activations.data, activation_scales.as<float>(), gated.numel()});
  }
  slab::launch_product(caller, DType::kFloat8E4M3, slab::Product::kPlain, down);
  return rows;
}

TensorView experts_in_16_bits(Caller& caller, const Layer& layer, const ExpertRows& experts, const MaybeTensor& kept) {
  const TensorView rows = experts.new_matrix(layer.width()), activations = experts.new_matrix(layer.inner_width());
  experts.spread(layer.x, rows);
  const TensorView w_up = experts.weights_in_16_bits(layer.w_up, layer.up_scales);
  const TensorView w_down = experts.weights_in_16_bits(layer.w_down, layer.down_scales);

  GmmProblem fused = experts.product(rows, w_up, activations, Transpose::kB);
  fused.epilogue = Epilogue::kSwiglu;
  if (kept || !launch_own_kernel(caller, fused, experts.counts())) {
    const TensorView hidden = kept ? *kept : experts.new_matrix(2 * layer.inner_width());
    GmmProblem up = experts.product(rows, w_up, hidden, Transpose::kB);
    up.keep_unowned_rows = !kept;
    multiply(caller, up, experts.counts());
    experts.apply_gate(hidden, activations);
  }
  GmmProblem down = experts.product(activations, w_down, rows, Transpose::kB);
  down.sizes_are_settled = true;
  multiply(caller, down, experts.counts());
  return rows;
}

}  // namespace

void moe(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs, const TensorView& w_up,
         const TensorView& w_down, const TensorView* up_scales, const TensorView* down_scales, bool keep_hidden) {
  const Layer layer{x, ids, probs, w_up, w_down, up_scales, down_scales};
  layer.check();
  const TensorView y = caller.new_output(x.sizes(), x.dtype);
  const MaybeTensor hidden =
      output_if(caller, keep_hidden && !layer.is_fp8(), {ids.sizes().numel(), w_up.size(1)}, x.dtype);
  if (layer.is_empty()) return clear_all(caller, {y, hidden});

  const bool in_fp8 = multiplies_fp8(caller.gpu()) && layer.is_fp8();
  const ExpertRows experts(caller, layer);
  experts.combine(in_fp8 ? experts_in_fp8(caller, layer, experts) : experts_in_16_bits(caller, layer, experts, hidden),
                  y, true);
}

// A probability multiplies its pair's row of the result, which is not kept. It can as well multiply the activations,
// so its gradient is their dot product with their own gradient.
void moe_backward(Caller& caller, const TensorView& gradient, const TensorView& x, const TensorView& ids,
                  const TensorView& probs, const TensorView& w_up, const TensorView& w_down,
                  const TensorView* up_scales, const TensorView* down_scales, const TensorView* hidden, bool for_x,
                  bool for_up, bool for_down) {
  const Layer layer{x, ids, probs, w_up, w_down, up_scales, down_scales};
  layer.check();
  check_dtype(gradient, {x.dtype});
  check_shape(gradient, x.shape);
  if (hidden != nullptr) {
    check_dtype(*hidden, {x.dtype});
    check_shape(*hidden, {layer.pairs(), w_up.shape[1]});
  }
  require(!layer.is_fp8() || !(for_up || for_down), "FP8 weights have no gradient, but one was asked for");
  const MaybeTensor d_x = output_if(caller, for_x, x.sizes(), x.dtype);
  const TensorView d_probs = caller.new_output(probs.sizes(), probs.dtype);
  const MaybeTensor d_up = output_if(caller, for_up, w_up.sizes(), x.dtype);
  const MaybeTensor d_down = output_if(caller, for_down, w_down.sizes(), x.dtype);
  if (layer.is_empty()) return clear_all(caller, {d_x, d_probs, d_up, d_down});

  caller.gpu();  // A call that is only traced ends here.
  const ExpertRows experts(caller, layer);
  const auto product = [&](const TensorView& a, const TensorView& b, const TensorView& c, Transpose transpose) {
    multiply(caller, experts.product(a, b, c, transpose), experts.counts());
  };
  // One matrix holds in turn the copies of the gradient, the copies of x, and the gradients of those.
  const TensorView rows = experts.new_matrix(layer.width()), activations = experts.new_matrix(layer.inner_width());
  const TensorView d_hidden = experts.new_matrix(2 * layer.inner_width());

  experts.spread(hidden ? gradient : x, rows);
  const TensorView up = for_x || !hidden ? experts.weights_in_16_bits(w_up, up_scales) : w_up;
  if (hidden == nullptr) {
    product(rows, up, d_hidden, Transpose::kB);
    experts.spread(gradient, rows);
  }
  product(rows, experts.weights_in_16_bits(w_down, down_scales), activations, Transpose::kNone);
  experts.apply_gate_gradient(hidden ? caller.contiguous(*hidden, kRowAlignment) : d_hidden, activations, d_hidden,
                              d_probs);
  if (d_down) product(rows, activations, *d_down, Transpose::kA);
  if (d_up) {
    experts.spread(x, rows);
    product(d_hidden, rows, *d_up, Transpose::kA);
  }
  if (d_x) {
    product(d_hidden, up, rows, Transpose::kNone);
    experts.combine(rows, *d_x, false);
  }
}

}  // namespace kernel_grid::grouped_gemm
