// Gives every routed token its row in the padded expert layout, and zeroes the rows that no token gets.
#pragma once

#include <cstdint>

#include "kernels/moe/segments.h"
#include "kernels/runtime/device/any_type.h"

namespace kernel_grid::moe {

// The positions are padded rows, and the items the caller's token counts.
using ExpertBatch = Segments<int32_t, 256>;

inline constexpr int kMaxLayoutBlocks = 128;

// Per expert of a batch: the tokens in each block's share, and last the rows that were filled.
inline constexpr int kLayoutScratchWords = (kMaxLayoutBlocks + 1) * ExpertBatch::kCapacity;

struct PaddedRows {
  void* data = nullptr;
  int64_t row_bytes = 0;
};

struct LayoutArgs {
  ExpertBatch batch;
  int first_expert = 0;  // of the batch
  int experts = 0;
  int tokens = 0;
  int slots = 0;                // per token
  AnyInts ids;                  // [tokens, slots]
  const void* probs = nullptr;  // [tokens, slots], of 2 or 4 bytes each

  int32_t* rowmap = nullptr;     // [tokens, experts]
  int32_t* slot_rows = nullptr;  // [tokens, slots]: the same rows by slot
  PaddedRows outputs[3];         // the tokens, their scales and their probabilities
  int32_t* scratch = nullptr;
};

}  // namespace kernel_grid::moe
