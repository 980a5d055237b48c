// Writes a row with -inf in place of every dropped token. Groups that hold no kept token are not read again.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/row.cuh"

namespace kernel_grid::sampling {

// With an `end` of kNoKey, the row is copied as it is. Each element is read and written by one thread, so the target
// may be the row itself.
template <class T>
__device__ __forceinline__ void write_masked(const Row<T>& row, Key end, const Matrix& target) {
  using Format = select::Format<T>;
  using Bits = typename Format::Bits;
  using Group = Group<T>;
  Bits* const out = static_cast<Bits*>(target.data) + row_index() * target.row_stride;
  const bool is_aligned = reinterpret_cast<uintptr_t>(out) % kPacketBytes == 0;
  const Order<T> order = row.order();
  const float floor = end == kNoKey ? -kInfinity : order.floor_of(end);
  const auto masked = [&](uint32_t bits, uint32_t token) -> Bits {
    return order.key(bits, token) < end ? bits : Format::kMinusInfinity;
  };

#pragma unroll 1
  for (uint32_t tile = row.first_tile(); tile < row.width(); tile = row.tile_after(tile)) {
    const uint32_t slot = row.slot_of(tile), tile_end = min(tile + Group::kTileTokens, row.width());
    if (is_aligned && row.is_plain(tile)) {
      const uint32_t dropped = Format::word_of(Format::kWorstRank), first = tile + warp::lane() * Group::kPerVector;
      Group group = {first};
      uint32_t kept = 0;
      if (!(row.slot_max(slot) < floor)) {
        group = row.load_plain(tile);
        kept = end == kNoKey ? ~0u : group.below(order, end);
      }
#pragma unroll
      for (int v = 0; v < Group::kVectors; ++v) {
        uint32_t words[] = {group.vectors[v].x, group.vectors[v].y, group.vectors[v].z, group.vectors[v].w};
#pragma unroll
        for (int w = 0; w < 4; ++w) {
          const uint32_t bits = kept >> (v * 4 + w) * (Group::kPerVector / 4);
          const uint32_t keep = sizeof(T) == 4 ? -(bits & 1) : (bits & 1 ? 0xFFFF : 0) | (bits & 2 ? 0xFFFF0000 : 0);
          words[w] = (words[w] & keep) | (dropped & ~keep);
        }
        detail::store_words(out + first + v * Group::kStep, words);
      }
      continue;
    }
    // Adjacent lanes take adjacent tokens here, so that narrow stores are coalesced too.
#pragma unroll 1
    for (uint32_t start = tile; start < tile_end; start += Group::kStep) {
      uint32_t bits[Group::kPerVector];
#pragma unroll
      for (int i = 0; i < Group::kPerVector; ++i) {
        const uint32_t offset = i * warp::kLanes + warp::lane();
        const bool is_dropped = row.slot_max(slot, threadIdx.x - warp::lane() + offset / Group::kPerVector) < floor;
        bits[i] = row.bits(is_dropped ? row.width() : start + offset);
      }
#pragma unroll
      for (int i = 0; i < Group::kPerVector; ++i) {
        const uint32_t token = start + i * warp::kLanes + warp::lane();
        if (token < row.width()) out[token] = masked(bits[i], token);
      }
    }
  }
}

}  // namespace kernel_grid::sampling
