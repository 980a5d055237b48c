#pragma once

#include "kernels/runtime/host/caller.h"

namespace kernel_grid::gguf {

// x @ W.T + bias, for any number of tokens. Beyond most_packed_tokens, decoding and a dense product are faster.
void linear(Caller& caller, const TensorView& x, const TensorView& data, int64_t qtype, const TensorView* bias);

// `data` is [experts, outputs, bytes], `ids` is [tokens, choices], and x has a row for each token or for each choice.
void linear_experts(Caller& caller, const TensorView& x, const TensorView& data, int64_t qtype, const TensorView& ids);

// `gpu` is null for the CPU. `element_bytes` is that of x.
int most_packed_tokens(const Device* gpu, int64_t qtype, int element_bytes, int64_t outputs);

}  // namespace kernel_grid::gguf
