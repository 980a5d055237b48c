// The few candidates that a search has left. Every member gets the ranks of all of them, and finds the k-th by
// counting. That takes less time than the one or two histograms that float32 would still need.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/team.cuh"

namespace kernel_grid::topk::gpu {

// It can be used once.
class Shortlist {
 public:
  // A warp reads the whole list in one load, and a count of candidates fits a byte.
  static constexpr uint32_t kCapacity = 4 * warp::kLanes;

  struct Kth {
    uint32_t rank;
    Prefix better;            // the candidates of a better rank: in earlier members, and in all
    uint32_t through_before;  // those of this rank or a better one in earlier members
  };

  // The candidates' bits must be consecutive numbers, so their range may hold neither NaN nor zero. A small block would
  // take longer to count many candidates than to make another histogram.
  template <ValueFormat F>
  static __device__ __forceinline__ bool takes(uint32_t best, uint32_t worst, uint32_t candidates) {
    return best >= F::kBestRank && (worst < F::kSign - 1 || best > F::kSign) &&
           candidates <= min(kCapacity, blockDim.x / 2);
  }

  // A barrier must follow.
  __device__ __forceinline__ void clear() {
    if (threadIdx.x < warp::kLanes) fours()[threadIdx.x] = {kNoRank, kNoRank, kNoRank, kNoRank};
    if (threadIdx.x == 0) listed_ = kth_ = 0;
  }

  // The candidates must be exactly the team's elements in [best, worst]. One thread calls report(Kth), and a barrier
  // must follow.
  template <ValueFormat F, class Report>
  __device__ __forceinline__ void find(const Source auto& source, uint32_t best, uint32_t worst, Prefix candidates,
                                       uint32_t k, Team auto& team, int warp, Report report) {
    gather<F>(source, best, worst, candidates.before);
    __syncthreads();
    team.share_list(ranks_, candidates, listed_);
    propose_kth(candidates.total, k, warp);
    __syncthreads();
    if (warp != 0) return;
    const Kth kth = count_around(kth_, candidates.before);
    if (warp::lane() == 0) report(kth);
  }

 private:
  static constexpr uint32_t kNoRank = ~0u;  // fills the rest of the list, and is worse than any rank

  __device__ __forceinline__ uint4* fours() { return reinterpret_cast<uint4*>(ranks_); }

  // Lists this block's candidates from place `first` on. Few vectors have one, and one instruction an element finds
  // those that do.
  template <ValueFormat F>
  __device__ __forceinline__ void gather(const Source auto& source, uint32_t best, uint32_t worst, uint32_t first) {
    static_assert(F::kPerVector == 4, "a word is one element");
    const uint32_t lowest = min(F::bits_of(best), F::bits_of(worst)), width = worst - best;
    source.for_each([&](uint4 v) {
      if (min(min(min(v.x - lowest, v.y - lowest), v.z - lowest), v.w - lowest) > width) return;
#pragma unroll
      for (const uint32_t bits : {v.x, v.y, v.z, v.w}) {
        // The map from ranks to bits is its own inverse.
        if (bits - lowest <= width) ranks_[first + ptx::take_ticket(&listed_)] = F::bits_of(bits);
      }
    });
  }

  // The k-th candidate is the worst of those that fewer than k others beat.
  __device__ __forceinline__ void propose_kth(uint32_t total, uint32_t k, int warp) {
    constexpr int kLanesEach = 4, kPerWarp = warp::kLanes / kLanesEach;
#pragma unroll 1
    for (uint32_t first = warp * kPerWarp; first < total; first += blockDim.x / kLanesEach) {
      const uint32_t rank = ranks_[first + warp::lane() / kLanesEach];
      uint32_t better = 0;
#pragma unroll 2
      for (uint32_t four = 0; 4 * four < total; four += kLanesEach) {
        const uint4 others = fours()[four + warp::lane() % kLanesEach];
        better += (others.x < rank) + (others.y < rank) + (others.z < rank) + (others.w < rank);
      }
#pragma unroll
      for (int distance = 1; distance < kLanesEach; distance *= 2) {
        better += __shfl_xor_sync(warp::kAllLanes, better, distance);
      }
      const uint32_t proposal = __reduce_max_sync(warp::kAllLanes, better < k ? rank : 0);
      if (warp::lane() == 0) ptx::raise_to(&kth_, proposal);
    }
  }

  __device__ __forceinline__ Kth count_around(uint32_t kth, uint32_t in_earlier_members) {
    const uint4 four = fours()[warp::lane()];
    uint32_t counts = 0, place = 4 * warp::lane();  // one byte for each of the three counts
#pragma unroll
    for (const uint32_t rank : {four.x, four.y, four.z, four.w}) {
      const bool is_earlier = place++ < in_earlier_members;
      counts += (rank < kth) + ((rank < kth && is_earlier) << 8) + ((rank <= kth && is_earlier) << 16);
    }
    counts = warp::sum(counts);
    return {kth, {counts >> 8 & 0xFF, counts & 0xFF}, counts >> 16};
  }

  alignas(16) uint32_t ranks_[kCapacity];
  uint32_t listed_;  // by this block
  uint32_t kth_;
};

}  // namespace kernel_grid::topk::gpu
