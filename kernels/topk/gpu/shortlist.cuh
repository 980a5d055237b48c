// The few candidates that a cluster's search has left. Every member gets the ranks of all of them in one exchange, and
// finds the one it wants by counting, where each further histogram would take two.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/histogram.cuh"

namespace kernel_grid::topk::gpu {

struct Shortlist {
  // Four counts of candidates must fit the bytes of a word.
  static constexpr uint32_t kCapacity = 128;

  uint32_t ranks[kCapacity];
  uint32_t listed;  // by this block; zero between searches

  // Lists this block's elements in [best, worst], from place `first` on. A barrier must follow.
  template <class F, int kThreads, class Source>
  __device__ __forceinline__ void gather(const Source& source, uint32_t best, uint32_t worst, uint32_t first) {
#pragma unroll 2
    for (int i = threadIdx.x; i < source.size(); i += kThreads) {
      F::visit_ranks_within(source.load(i), best, worst,
                            [&](uint32_t rank) { ranks[first + atomicAdd(&listed, 1)] = rank; });
    }
  }

  // Finds the k-th of the whole list, as a histogram with one rank a bin from `best` on would.
  template <int kThreads>
  __device__ __forceinline__ void search(uint32_t best, Prefix candidates, uint32_t k, const BlockScan<kThreads>& scan,
                                         Found& found) const {
    constexpr int kPerLane = kCapacity / warp::kLanes;
    uint32_t held[kPerLane], weights[kPerLane];
#pragma unroll
    for (int i = 0; i < kPerLane; ++i) {
      const uint32_t place = i * warp::kLanes + warp::lane();
      held[i] = place < candidates.total ? ranks[place] : ~0u;
      weights[i] = place < candidates.before ? 0x10001 : 1;
    }
#pragma unroll 1
    for (uint32_t place = scan.warp_index(); place < candidates.total; place += kThreads / warp::kLanes) {
      const uint32_t rank = ranks[place];
      uint32_t counts = 0;
      bool is_repeat = false;
#pragma unroll
      for (int i = 0; i < kPerLane; ++i) {
        counts += (held[i] < rank ? weights[i] : 0) + (held[i] <= rank ? weights[i] << 8 : 0);
        is_repeat |= held[i] == rank && i * warp::kLanes + warp::lane() < place;
      }
      counts = warp::sum(counts);
      const uint32_t better = counts & 0xFF, through = counts >> 8 & 0xFF;
      if (better >= k || through < k || __any_sync(warp::kAllLanes, is_repeat)) continue;
      if (warp::lane() == 0) found = {rank - best, better, through, false, counts >> 16 & 0xFF, counts >> 24};
    }
  }
};

}  // namespace kernel_grid::topk::gpu
