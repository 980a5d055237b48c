// Ends a search that has few candidates left, faster than more histograms would: every member of the team gets the
// ranks of all of them, and finds the one it wants by counting.
#pragma once

#include <cstdint>

#include "kernels/common/block_scan.cuh"
#include "kernels/topk/gpu/histogram.cuh"

namespace deep_select::topk::gpu {

struct Shortlist {
  // Four counts of candidates must fit the bytes of a word.
  static constexpr uint32_t kCapacity = 128;

  uint32_t ranks[kCapacity];
  uint32_t listed;  // by this block; zero between searches

  // Finds the k-th of the team's `candidates`, which are its elements in [best, worst]. The result is that of a
  // histogram with one rank a bin. A barrier must follow.
  template <class F, int kThreads, class Source, class Team>
  __device__ __forceinline__ void search(const Source& source, uint32_t best, uint32_t worst, Prefix candidates,
                                         uint32_t k, Team& team, const BlockScan<kThreads>& scan, Found& found) {
#pragma unroll 2
    for (int i = threadIdx.x; i < source.size(); i += kThreads) {
      F::visit_ranks_within(source.load(i), best, worst,
                            [&](uint32_t rank) { ranks[candidates.before + atomicAdd(&listed, 1)] = rank; });
    }
    __syncthreads();
    team.template share<kThreads>(ranks, candidates, listed);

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

}  // namespace deep_select::topk::gpu
