#pragma once

#include <cstdint>

#include "kernels/grouped_gemm/slab/args.h"
#include "kernels/runtime/device/any_type.h"

namespace kernel_grid::grouped_gemm {

// A pair is one slot of one token. Pairs are numbered token by token, and those whose id is in [0, experts) get a row
// each: in the order of their experts, and within an expert in their own.
struct PairRoutes {
  // Many pairs are ranked in chunks of this many, a block for each.
  static constexpr int kChunk = 256;
  static constexpr int kMaxSlots = 128;

  AnyInts ids;  // [tokens, slots]
  int32_t tokens;
  int32_t slots;
  int32_t experts;
  int32_t* counts;  // [experts]
  int32_t* rows;    // [tokens, slots], with -1 for a pair of another rank
  // Scratch of [experts, chunks()]. If it is null, there are so few pairs that each block looks at them all.
  int32_t* chunk_starts;

  KERNEL_GRID_HOST_DEVICE int pairs() const { return tokens * slots; }
  KERNEL_GRID_HOST_DEVICE int chunks() const { return ceil_div(pairs(), kChunk); }

  // `experts` stands for no pair, or one of another rank, so that it sorts last.
  KERNEL_GRID_HOST_DEVICE int expert_of(int pair) const {
    const int64_t id = pair < pairs() ? ids[pair] : -1;
    return id >= 0 && id < experts ? static_cast<int>(id) : experts;
  }
};

// Finds the routes, and copies each token to the rows of its pairs. Rows start on 16-byte boundaries.
struct SpreadArgs {
  PairRoutes routes;
  const void* tokens;
  int32_t width;  // If it is zero, only the routes are found.
  void* rows;
  slab::RowScales scales;  // These are written if the rows are FP8.
};

// Contiguous bfloat16 values in whole blocks of 128, their codes, and a scale for each block.
struct QuantizeArgs {
  const void* values;
  void* codes;
  float* scales;
  int64_t elements;
};

// SwiGLU as a step of its own, or its gradient. Each pair has a row in every matrix, or none.
struct GateArgs {
  PairRoutes routes;
  int32_t width;       // of the activations, which is a multiple of 8
  const void* hidden;  // The gates are its first `width` columns, and the values the others.
  // For the gradient this holds, at first, the gradient of the activations as if each probability were one. It then
  // gets the activations times the probability.
  void* activations;

  // These are null in the forward pass.
  void* hidden_gradient;
  AnyFloats probs;
  AnyFloats probs_gradient;
};

}  // namespace kernel_grid::grouped_gemm
