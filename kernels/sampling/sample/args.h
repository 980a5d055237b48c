// One call of the sampler, as the CPU path and the GPU kernel see it, and how the kernel divides a row.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::sampling {

// What may differ from row to row. The first three are floats, and the others integers.
enum Parameter { kTemperature, kTopP, kMinP, kTopK, kSeed, kPosition, kParameters };

// A parameter's value in each row, as the bits of a float or as an integer.
struct PerRow {
  const char* data = nullptr;
  int64_t stride = 0;  // It counts bytes. Without data, row r gets `value + r * stride`, which may wrap around.
  uint64_t value = 0;
  bool is_wide = false;  // Whether the elements of `data` have 64 bits, and not 32.

  uint64_t operator[](int64_t row) const {
    if (!data) return value + row * stride;
    const char* const element = data + row * stride;
    return is_wide ? *reinterpret_cast<const int64_t*>(element) : *reinterpret_cast<const int32_t*>(element);
  }
};

// Rows of adjacent logits. The stride counts elements.
struct Matrix {
  void* data = nullptr;
  int64_t row_stride = 0;
};

struct Problem {
  Matrix logits;
  int64_t rows = 0;
  uint32_t width = 0;

  PerRow parameters[kParameters];
  bool joint = false;

  // A call either filters or draws, so exactly one of these two has data.
  Matrix filtered;
  int64_t* tokens = nullptr;

  // `logprob` is null unless log-probabilities are wanted. The other two are [rows, top_count].
  float* logprob = nullptr;
  int64_t* top_tokens = nullptr;
  float* top_logprobs = nullptr;
  uint32_t top_count = 0;
};

// A warp reads a row in tiles, and tile t belongs to strip t % kMaxStrips. Tiles and strips depend only on the row's
// width and type. Sums of floats run in a fixed order inside a strip and then over the strips, so they come out the
// same however many blocks share the row, and wherever the row lies in memory.
inline constexpr int kTileBytes = 2048;
inline constexpr int kMaxStrips = 256;

// Two blocks fill an SM's registers, and one of them reads while the other selects.
inline constexpr int kThreads = 512;
inline constexpr int kBlocksPerSm = 2;
inline constexpr int kWarps = kThreads / 32;

// Each warp of a block can fetch the results of one block of its team.
inline constexpr int kMaxTeamSize = kWarps;

// What one team of each row has to find. The host works it out, which leaves the kernel fewer conditions to keep.
struct Duty {
  uint32_t top_count = 0;
  uint32_t draws = false;

  // From this k on, the shortlist of top-k holds the top tokens too.
  uint32_t least_k_with_top_tokens = ~0u;
};

struct Split {
  uint32_t strips = 0;
  uint32_t team_size = 1;   // The blocks that share a row. It is a power of two.
  uint32_t token_bits = 0;  // They hold any number up to the row's width.

  // Whether each warp asks L2 for all of its tiles as it starts, and not only for the first.
  bool prefetches_all = false;

  // Whether each row has a second team, which finds the top tokens while the first one draws.
  bool has_second_team = false;

  Duty duties[2];

  // A thread remembers its greatest logit in each strip that it reads.
  constexpr uint32_t maxima_bytes() const { return ceil_div(strips, team_size * kWarps) * kThreads * sizeof(float); }
};

struct Args {
  Problem problem;
  Split split;
};

}  // namespace kernel_grid::sampling
