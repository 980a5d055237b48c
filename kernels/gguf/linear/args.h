// What the products are given, once the arguments of a call have been checked.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/any_type.h"

namespace kernel_grid::gguf {

// out[token] = x[token] @ W.T + bias, on either device. `tokens` and `outputs` are not zero.
struct Product {
  DType dtype = DType::kFloat32;  // of x and out
  const void* x = nullptr;
  int64_t x_stride = 0;  // elements
  const uint8_t* data = nullptr;
  int64_t data_stride = 0;  // bytes
  AnyFloats bias = {};      // may be null
  void* out = nullptr;      // contiguous

  int64_t tokens = 0;
  int outputs = 0;
  int inputs = 0;

  // With experts, a token is one choice of one row of x, and multiplies by the matrix ids[token].
  AnyInts ids = {};
  int experts = 1;
  int64_t expert_stride = 0;  // bytes
  int tokens_per_x_row = 1;

  KERNEL_GRID_HOST_DEVICE float bias_of(int row) const { return bias.data ? bias.load(row) : 0; }

  // An id out of range becomes `experts`.
  KERNEL_GRID_HOST_DEVICE int expert_of(int64_t token) const {
    if (!ids.data) return 0;
    const int64_t id = ids[token];
    return id < 0 || id >= experts ? experts : static_cast<int>(id);
  }
};

// On the GPU, a warp multiplies a strip of kStripRows rows of W, one chunk of kChunkElements columns at a time.
inline constexpr int kStripRows = 16;
inline constexpr int kChunkElements = 256;  // a whole number of blocks of every format

// A warp works on one chunk in shared memory while the next is on its way there. A third stage gains nothing, since the
// warps of an SM already have enough bytes in flight.
inline constexpr int kStages = 2;

// One lane decodes a run of adjacent weights in each chunk of a row.
inline constexpr int kRunsPerChunk = 4;
inline constexpr int kRunElements = kChunkElements / kRunsPerChunk;

inline constexpr int kL2LineBytes = 128;

// So that an offset within a strip fits 32 bits.
inline constexpr int64_t kMaxRowBytes = int64_t{1} << 27;

// How one row's chunk lies in shared memory. It is copied in aligned packets of 16 bytes, so it may begin anywhere in
// the first one.
struct ChunkLayout {
  int bytes;
  int alignment;  // of the chunk in shared memory
  int packets;    // that can hold a part of it
  int pitch;      // bytes from row to row

  KERNEL_GRID_HOST_DEVICE constexpr ChunkLayout(int block_elements, int block_bytes)
      : bytes(kChunkElements / block_elements * block_bytes),
        alignment(block_elements == 1 || block_bytes % 16 == 0 ? 16 : block_bytes & -block_bytes),
        packets(ceil_div(bytes + 16 - alignment, 16)),
        // A field that may be unaligned is read together with the word after it. An odd number of packets spreads the
        // rows over the banks.
        pitch(16 * ((alignment < 4 ? ceil_div(bytes + 16, 16) : packets) | 1)) {}

  KERNEL_GRID_HOST_DEVICE constexpr int stage_bytes() const { return kStripRows * pitch; }
};

// The kernel that needs no other: kernel.cuh. A block multiplies `strips` strips by one tile of tokens, over one of
// `splits` ranges of chunks. The blocks that split the same rows are a cluster.
struct DirectArgs {
  static constexpr int kMaxTeams = 8;              // the loop that adds their sums is unrolled
  static constexpr int kMaxGroupedExperts = 8192;  // group.cuh counts their tokens in shared memory

  // Tensor cores take up to four groups of eight tokens. Each float32 token costs a pass of its own.
  KERNEL_GRID_HOST_DEVICE static constexpr int max_tile_tokens(int element_bytes) {
    return element_bytes == 4 ? 8 : 32;
  }

  // A token's chunk lies in shared memory as four runs, each padded by a packet to move the next to other banks.
  KERNEL_GRID_HOST_DEVICE static constexpr int token_pitch(int element_bytes) {
    return kRunsPerChunk * (kRunElements * element_bytes + 16);
  }

  Product product;
  int strips = 1;
  int teams = 1;         // of `strips` warps. Team t takes the chunks t, t + teams, and so on.
  int splits = 1;        // a power of two
  int panel_chunks = 1;  // x reaches shared memory in panels of this many chunks, a multiple of `teams`
  int tile_tokens = 1;
  int tiles = 1;
  // The tokens of each tile, which share an expert, and then -1. If this is null, the tiles take the tokens in order.
  int32_t* tile_members = nullptr;
  int prefetch_bytes = 0;    // of each row, which are asked into L2 while the kernel before this one still runs
  int x_prefetch_bytes = 0;  // likewise, of each token: block b asks for the b-th such part of its row
  int shared_bytes = 0;
};

// The kernels for many tokens on sm_90a: hopper/. A block multiplies `strips` strips by one tile of tokens, over one of
// `splits` ranges of chunks.
struct HopperArgs {
  // The widths of a tile. One kernel has the first two, and another the last, whose sums take more registers.
  static constexpr int kSmallTile = 16, kMediumTile = 64, kWideTile = 128;

  static constexpr int kPieceElements = 128;  // x reaches shared memory in pieces of this many columns
  static constexpr int kSlabElements = 64;    // a piece lies as slabs, each one swizzled row of every token
  static constexpr int kMaxPieceStages = 4;
  static constexpr int kBarrierBytes = kMaxPieceStages * 16;

  Product product;
  void* pieces = nullptr;         // scratch: x, padded to whole tiles and chunks, in the order that wgmma reads it
  float* partial_sums = nullptr;  // scratch, if there are several splits: [splits, tokens, outputs]
  int strips = 4;                 // a multiple of four, which is a warpgroup
  int piece_stages = 4;
  int tile_tokens = kMediumTile;
  int tiles = 1;
  int splits = 1;
  int chunk_bytes = 0;  // of one row of weights
  // Before x is arranged, this many bytes of each split of the first rows are asked into L2.
  int prefetch_rows = 0;
  int prefetch_bytes = 0;
  int shared_bytes = 0;
};

}  // namespace kernel_grid::gguf
