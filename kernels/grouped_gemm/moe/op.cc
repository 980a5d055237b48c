#include "kernels/grouped_gemm/moe/op.h"

#include <algorithm>

#include "kernels/grouped_gemm/clear.h"
#include "kernels/grouped_gemm/gemv/plan.h"
#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/grouped_gemm/moe/layer.h"
#include "kernels/grouped_gemm/moe/quantize_grid.h"
#include "kernels/grouped_gemm/slab/plan.h"
#include "kernels/shared/fp8/block_scale.h"

namespace kernel_grid::grouped_gemm {
namespace {

void layer_for_few_tokens(Caller& caller, const Layer& layer, const TensorView& y) {
  gemv::launch_layer(caller, y.dtype, layer.w_up.dtype,
                     {.x = caller.contiguous(layer.x, kRowAlignment).data,
                      .ids = {caller.contiguous(layer.ids).data, layer.ids.dtype},
                      .probs = {caller.contiguous(layer.probs).data, layer.probs.dtype},
                      .up = gemv::weights_of(caller, layer.w_up, layer.up_scales),
                      .down = gemv::weights_of(caller, layer.w_down, layer.down_scales),
                      .activations = caller.new_scratch({layer.pairs(), layer.inner_width()}, y.dtype).data,
                      .y = y.data,
                      .tokens = static_cast<int32_t>(layer.ids.shape[0]),
                      .slots = static_cast<int32_t>(layer.ids.shape[1]),
                      .experts = static_cast<int32_t>(layer.experts())});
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
  const bool quantizes_apart = slab::groups_are_small(pairs, layer.experts());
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

TensorView experts_in_16_bits(Caller& caller, const Layer& layer, const ExpertRows& experts) {
  const TensorView rows = experts.new_matrix(layer.width()), activations = experts.new_matrix(layer.inner_width());
  experts.spread(layer.x, rows);
  const TensorView w_up = experts.weights_in_16_bits(layer.w_up, layer.up_scales);
  const TensorView w_down = experts.weights_in_16_bits(layer.w_down, layer.down_scales);

  GmmProblem fused = experts.product(rows, w_up, activations, Transpose::kB);
  fused.epilogue = Epilogue::kSwiglu;
  if (!launch_own_kernel(caller, fused, experts.counts())) {
    const TensorView hidden = experts.new_matrix(2 * layer.inner_width());
    experts.multiply(experts.product(rows, w_up, hidden, Transpose::kB));
    experts.apply_gate(hidden, activations);
  }
  GmmProblem down = experts.product(activations, w_down, rows, Transpose::kB);
  down.sizes_are_settled = true;
  experts.multiply(down);
  return rows;
}

}  // namespace

void moe(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs, const TensorView& w_up,
         const TensorView& w_down, const TensorView* up_scales, const TensorView* down_scales) {
  const Layer layer{x, ids, probs, w_up, w_down, up_scales, down_scales};
  layer.check();
  const TensorView y = caller.new_output(x.sizes(), x.dtype);
  if (layer.is_empty()) return clear(caller, y);

  const bool in_fp8 = multiplies_fp8(caller.gpu()) && layer.is_fp8();
  if (gemv::suits(layer.pairs(), layer.experts(), std::max(layer.width(), layer.inner_width()))) {
    return layer_for_few_tokens(caller, layer, y);
  }
  const ExpertRows experts(caller, layer);
  experts.combine((in_fp8 ? experts_in_fp8 : experts_in_16_bits)(caller, layer, experts), y, true);
}

}  // namespace kernel_grid::grouped_gemm
