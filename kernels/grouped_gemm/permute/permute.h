// Token permutation. Each `check_` function throws TypeError or ValueError and touches no GPU; the others take
// arguments that have passed, and contiguous outputs.
#pragma once

#include "kernels/runtime/host/tensor_view.h"

namespace kernel_grid::grouped_gemm {

// Returns the shape of the permuted matrix.
Shape check_permute(const TensorView& input, const TensorView& indices, int64_t num_out_tokens);
size_t permute_workspace_bytes(const TensorView& indices);
void permute(const TensorView& input, const TensorView& indices, const TensorView& permuted,
             const TensorView& row_id_map, void* workspace, size_t workspace_bytes, void* stream);

// A slot-major map from tokens to permuted rows, and the weights of its slots, which may be null. Without
// weights, the map may have more than `tokens * slots` entries.
struct TokenMap {
  const TensorView& row_id_map;
  const TensorView* probs;
  int64_t tokens;
  int64_t slots;
};

void check_unpermute(const TensorView& permuted, const TokenMap& map);
void unpermute(const TensorView& permuted, const TokenMap& map, const TensorView& out, void* stream);

// `gradient` is that of unpermute's result. Its input had `rows` rows, and is needed only for `probs_gradient`.
// Either output may be null. For `permuted_gradient`, the workspace has a byte for each row.
void check_unpermute_backward(const TensorView& gradient, const TokenMap& map, int64_t rows,
                              const TensorView* permuted);
void unpermute_backward(const TensorView& gradient, const TokenMap& map, int64_t rows, const TensorView* permuted,
                        const TensorView* permuted_gradient, const TensorView* probs_gradient, void* workspace,
                        void* stream);

}  // namespace kernel_grid::grouped_gemm
