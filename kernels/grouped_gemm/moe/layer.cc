#include "kernels/grouped_gemm/moe/layer.h"

#include "kernels/grouped_gemm/decode/decode.h"
#include "kernels/grouped_gemm/gmm/group_sizes.h"
#include "kernels/grouped_gemm/moe/gate_grid.h"
#include "kernels/grouped_gemm/moe/spread_grid.h"
#include "kernels/grouped_gemm/permute/combine_grid.h"
#include "kernels/grouped_gemm/slab/plan.h"

namespace kernel_grid::grouped_gemm {
namespace {

// Up to here every token's block reads all the ids, which is faster than two more launches.
constexpr int64_t kFewPairs = 2048;

// This keeps the scratch of the sort, which has a count for each expert and chunk, in proportion.
constexpr int64_t kMaxExperts = 1 << 16;

// Asking for the GPU ends a call that is only traced.
Caller& untraced(Caller& caller) {
  caller.gpu();
  return caller;
}

}  // namespace

void Layer::check() const {
  check_dtype(x, {DType::kBFloat16, DType::kFloat16});
  check_ndim(x, 2);
  check_ints(ids);
  check_ndim(ids, 2);
  check_shape(ids, {x.shape[0], ids.shape[1]});
  check_at_most(ids, "experts for each token", ids.shape[1], PairRoutes::kMaxSlots);
  check_at_most(ids, "elements", pairs(), kMaxSize);
  check_floats(probs);
  check_shape(probs, ids.shape);

  require((up_scales == nullptr) == (down_scales == nullptr),
          "up_scales and down_scales must be given together, got only ", is_fp8() ? "up_scales" : "down_scales");
  if (is_fp8()) {
    check_fp8_weights(w_up, *up_scales);
    check_fp8_weights(w_down, *down_scales);
  }
  for (const TensorView* weights : {&w_up, &w_down}) {
    require<TypeError>(is_fp8() || weights->dtype == x.dtype, weights->name, " must have the dtype of x (", x.dtype,
                       "), or be float8_e4m3fn and come with scales, got ", weights->dtype);
    check_ndim(*weights, 3);
    check_contiguous(*weights);
  }
  check_at_most(w_up, "experts", experts(), kMaxExperts);
  check_shape(w_down, {experts(), width(), inner_width()});
  check_shape(w_up, {experts(), 2 * inner_width(), width()});
  constexpr int kWidthStep = kRowAlignment / sizeof(uint16_t);
  require(width() % kWidthStep == 0 && inner_width() % kWidthStep == 0 &&
              std::max(width(), inner_width()) <= slab::kMaxColumns,
          "the last two sizes of w_down must be multiples of ", kWidthStep, " and at most ", slab::kMaxColumns,
          ", got shape ", w_down.shape);
  check_on_gpu(x);
}

ExpertRows::ExpertRows(Caller& caller, const Layer& layer)
    : caller_(untraced(caller)),
      dtype_(layer.x.dtype),
      probs_(caller.contiguous(layer.probs)),
      counts_(caller.new_scratch({layer.experts()}, DType::kInt32)),
      routes_{.ids = {caller.contiguous(layer.ids).data, layer.ids.dtype},
              .tokens = static_cast<int32_t>(layer.ids.shape[0]),
              .slots = static_cast<int32_t>(layer.ids.shape[1]),
              .experts = static_cast<int32_t>(counts_.numel()),
              .counts = counts_.as<int32_t>(),
              .rows = caller.new_ints(layer.pairs())} {
  if (layer.pairs() > kFewPairs) routes_.chunk_starts = caller.new_ints(counts_.numel() * routes_.chunks());
}

TensorView ExpertRows::new_matrix(int64_t columns) const {
  return caller_.new_scratch({routes_.pairs(), columns}, dtype_);
}

void ExpertRows::find_rows() const { launch_spread({.routes = routes_, .width = 0}); }

void ExpertRows::spread(const TensorView& tokens, const TensorView& rows, const TensorView* scales) const {
  launch_spread({routes_, caller_.contiguous(tokens, kRowAlignment).data, static_cast<int32_t>(tokens.shape[1]),
                 rows.data, scales ? slab::row_scales_of(*scales) : slab::RowScales{}});
}

void ExpertRows::launch_spread(const SpreadArgs& args) const {
  // A plain copy is the same for both types.
  const auto suits = [&](const auto& row) {
    return args.scales.data ? row.quantize && row.Element == to_string(dtype_) : !row.quantize;
  };
  caller_.launch_best("the routing of tokens", spread_grid::entries(), suits, args);
}

void ExpertRows::combine(const TensorView& rows, const TensorView& tokens, bool weighted) const {
  const Routing routing{
      .map = {routes_.rows, routes_.tokens, routes_.slots, /*token_stride=*/routes_.slots, /*slot_stride=*/1},
      .weights = {weighted ? probs_.data : nullptr, probs_.dtype},
      .permuted_rows = rows.shape[0],
      .width = rows.shape[1]};
  const auto suits = [&](const auto& row) { return row.Element == to_string(dtype_); };
  caller_.launch_best("the sum over experts", combine_grid::entries(), suits,
                      CombineArgs{routing, rows.data, tokens.data});
}

TensorView ExpertRows::weights_in_16_bits(const TensorView& weights, const TensorView* scales) const {
  return scales ? decode_weights(caller_, weights, *scales, counts_, dtype_)
                : caller_.contiguous(weights, kRowAlignment);
}

GmmProblem ExpertRows::product(const TensorView& a, const TensorView& b, const TensorView& c,
                               Transpose transpose) const {
  GmmProblem problem = gmm_problem(a, b, c, transpose);
  problem.keep_unowned_rows = true;
  return problem;
}

void ExpertRows::multiply(const GmmProblem& problem) const {
  // cuBLAS would wait for the counts.
  if (!launch_own_kernel(caller_, problem, counts_)) launch_portable_kernel(caller_, problem, counts_);
}

void ExpertRows::apply_gate(const TensorView& hidden, const TensorView& activations) const {
  launch_gate({routes_, static_cast<int32_t>(activations.shape[1]), hidden.data, activations.data});
}

void ExpertRows::apply_gate_gradient(const TensorView& hidden, const TensorView& activations,
                                     const TensorView& hidden_gradient, const TensorView& probs_gradient) const {
  launch_gate({routes_,
               static_cast<int32_t>(activations.shape[1]),
               hidden.data,
               activations.data,
               hidden_gradient.data,
               {probs_.data, probs_.dtype},
               {probs_gradient.data, probs_gradient.dtype}});
}

void ExpertRows::launch_gate(const GateArgs& args) const {
  const auto suits = [&](const auto& row) { return row.Element == to_string(dtype_); };
  caller_.launch_best("SwiGLU", gate_grid::entries(), suits, args);
}

}  // namespace kernel_grid::grouped_gemm
