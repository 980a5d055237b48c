// The arguments of a layer, and the steps that its forward and backward passes share.
#pragma once

#include "kernels/grouped_gemm/gmm/plan.h"
#include "kernels/grouped_gemm/moe/args.h"
#include "kernels/runtime/host/caller.h"

namespace kernel_grid::grouped_gemm {

struct Layer {
  const TensorView& x;
  const TensorView& ids;
  const TensorView& probs;
  const TensorView& w_up;
  const TensorView& w_down;
  const TensorView* up_scales;
  const TensorView* down_scales;

  // Throws a TypeError or a ValueError.
  void check() const;

  bool is_fp8() const { return up_scales != nullptr; }
  int64_t pairs() const { return ids.numel(); }
  int64_t experts() const { return w_up.shape[0]; }
  int64_t width() const { return x.shape[1]; }
  int64_t inner_width() const { return w_down.shape[2]; }

  // The result and all gradients are then zero.
  bool is_empty() const { return pairs() == 0 || w_up.numel() == 0; }
};

// Moves rows between the order of the tokens and that of the experts, and works on the latter. A matrix in that order
// has a row for every pair, but those past the local pairs' are never written, and may hold anything.
class ExpertRows {
 public:
  // The layer is not empty. A call that is only traced ends here, so all outputs must have been asked for.
  ExpertRows(Caller& caller, const Layer& layer);

  // Scratch with that many columns, in the type of x.
  TensorView new_matrix(int64_t columns) const;

  // Makes the counts, and finds the row of each pair. This or `spread` comes before any other step.
  void find_rows() const;

  // Does the same, and copies each token to its rows. With `scales` it quantizes them.
  void spread(const TensorView& tokens, const TensorView& rows, const TensorView* scales = nullptr) const;

  // Adds up each token's rows, each times its probability if `weighted`.
  void combine(const TensorView& rows, const TensorView& tokens, bool weighted) const;

  const TensorView& counts() const { return counts_; }

  // The weights in the type of x: as they are, or decoded.
  TensorView weights_in_16_bits(const TensorView& weights, const TensorView* scales) const;

  // A product of such matrices, which need not write the rows that nobody reads.
  GmmProblem product(const TensorView& a, const TensorView& b, const TensorView& c, Transpose transpose) const;
  void multiply(const GmmProblem& problem) const;

  void apply_gate(const TensorView& hidden, const TensorView& activations) const;
  // GateArgs says what becomes of `activations`.
  void apply_gate_gradient(const TensorView& hidden, const TensorView& activations, const TensorView& hidden_gradient,
                           const TensorView& probs_gradient) const;

 private:
  void launch_spread(const SpreadArgs& args) const;
  void launch_gate(const GateArgs& args) const;

  Caller& caller_;
  const DType dtype_;
  const TensorView probs_;
  const TensorView counts_;
  PairRoutes routes_;
};

}  // namespace kernel_grid::grouped_gemm
