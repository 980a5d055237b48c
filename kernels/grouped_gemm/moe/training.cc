// The two halves of the layer, and their gradients. All work in 16 bits.
#include <optional>

#include "kernels/grouped_gemm/clear.h"
#include "kernels/grouped_gemm/moe/layer.h"
#include "kernels/grouped_gemm/moe/op.h"

namespace kernel_grid::grouped_gemm {
namespace {

using MaybeTensor = std::optional<TensorView>;

MaybeTensor output_if(Caller& caller, bool wanted, const Sizes& sizes, DType dtype) {
  if (wanted) return caller.new_output(sizes, dtype);
  caller.skip_output();
  return std::nullopt;
}

MaybeTensor weight_gradient_if(Caller& caller, bool wanted, const TensorView& weights) {
  require(!wanted || weights.dtype != DType::kFloat8E4M3, "FP8 weights have no gradient, but one was asked for");
  return output_if(caller, wanted, weights.sizes(), weights.dtype);
}

void clear_all(Caller& caller, std::initializer_list<MaybeTensor> outputs) {
  for (const MaybeTensor& output : outputs) {
    if (output) clear(caller, *output);
  }
}

Sizes hidden_sizes(const Layer& layer) { return {layer.ids.sizes().numel(), layer.w_up.size(1)}; }

void check_like_hidden(const TensorView& tensor, const Layer& layer) {
  check_dtype(tensor, {layer.x.dtype});
  check_shape(tensor, values_of(hidden_sizes(layer)));
}

}  // namespace

void moe_up(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs, const TensorView& w_up,
            const TensorView& w_down, const TensorView* up_scales, const TensorView* down_scales) {
  const Layer layer{x, ids, probs, w_up, w_down, up_scales, down_scales};
  layer.check();
  const TensorView hidden = caller.new_output(hidden_sizes(layer), x.dtype);
  if (layer.is_empty()) return clear(caller, hidden);

  const ExpertRows experts(caller, layer);
  const TensorView rows = experts.new_matrix(layer.width());
  experts.spread(x, rows);
  GmmProblem up = experts.product(rows, experts.weights_in_16_bits(w_up, up_scales), hidden, Transpose::kB);
  up.keep_unowned_rows = false;
  experts.multiply(up);
}

void moe_down(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs,
              const TensorView& w_up, const TensorView& w_down, const TensorView* up_scales,
              const TensorView* down_scales, const TensorView& hidden) {
  const Layer layer{x, ids, probs, w_up, w_down, up_scales, down_scales};
  layer.check();
  check_like_hidden(hidden, layer);
  const TensorView y = caller.new_output(x.sizes(), x.dtype);
  if (layer.is_empty()) return clear(caller, y);

  const ExpertRows experts(caller, layer);
  const TensorView rows = experts.new_matrix(layer.width()), activations = experts.new_matrix(layer.inner_width());
  experts.find_rows();
  experts.apply_gate(caller.contiguous(hidden, kRowAlignment), activations);
  experts.multiply(experts.product(activations, experts.weights_in_16_bits(w_down, down_scales), rows, Transpose::kB));
  experts.combine(rows, y, true);
}

// A probability multiplies its pair's row of the result, which is not kept. It can as well multiply the activations,
// so its gradient is their dot product with their own gradient.
void moe_down_backward(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs,
                       const TensorView& w_up, const TensorView& w_down, const TensorView* up_scales,
                       const TensorView* down_scales, const TensorView& hidden, const TensorView& gradient,
                       bool for_down) {
  const Layer layer{x, ids, probs, w_up, w_down, up_scales, down_scales};
  layer.check();
  check_like_hidden(hidden, layer);
  check_dtype(gradient, {x.dtype});
  check_shape(gradient, x.shape);
  const TensorView d_hidden = caller.new_output(hidden_sizes(layer), x.dtype);
  const TensorView d_probs = caller.new_output(probs.sizes(), probs.dtype);
  const MaybeTensor d_down = weight_gradient_if(caller, for_down, w_down);
  if (layer.is_empty()) return clear_all(caller, {d_hidden, d_probs, d_down});

  const ExpertRows experts(caller, layer);
  const TensorView rows = experts.new_matrix(layer.width()), activations = experts.new_matrix(layer.inner_width());
  experts.spread(gradient, rows);
  const TensorView weights = experts.weights_in_16_bits(w_down, down_scales);
  experts.multiply(experts.product(rows, weights, activations, Transpose::kNone));
  experts.apply_gate_gradient(caller.contiguous(hidden, kRowAlignment), activations, d_hidden, d_probs);
  if (d_down) experts.multiply(experts.product(rows, activations, *d_down, Transpose::kA));
}

void moe_up_backward(Caller& caller, const TensorView& x, const TensorView& ids, const TensorView& probs,
                     const TensorView& w_up, const TensorView& w_down, const TensorView* up_scales,
                     const TensorView* down_scales, const TensorView& gradient, bool for_x, bool for_up) {
  const Layer layer{x, ids, probs, w_up, w_down, up_scales, down_scales};
  layer.check();
  check_like_hidden(gradient, layer);
  const MaybeTensor d_x = output_if(caller, for_x, x.sizes(), x.dtype), d_up = weight_gradient_if(caller, for_up, w_up);
  if (layer.is_empty()) return clear_all(caller, {d_x, d_up});

  const ExpertRows experts(caller, layer);
  const TensorView d_hidden = caller.contiguous(gradient, kRowAlignment);
  // This holds first the copies of x, and then their gradients.
  const TensorView rows = experts.new_matrix(layer.width());
  if (d_up) {
    experts.spread(x, rows);
    experts.multiply(experts.product(d_hidden, rows, *d_up, Transpose::kA));
  } else {
    experts.find_rows();
  }
  if (d_x) {
    experts.multiply(experts.product(d_hidden, experts.weights_in_16_bits(w_up, up_scales), rows, Transpose::kNone));
    experts.combine(rows, *d_x, false);
  }
}

}  // namespace kernel_grid::grouped_gemm
