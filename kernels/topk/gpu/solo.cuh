// A team is the blocks that share a row. This is the team of one; cluster.cuh has the other, with the same interface.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/histogram.cuh"

namespace kernel_grid::topk::gpu {

struct Solo {
  struct Storage {};
  static constexpr bool kIsCluster = false;

  Solo() = default;
  __device__ Solo(Storage&, bool) {}

  __device__ __forceinline__ int member() const { return 0; }
  __device__ __forceinline__ void assemble(int) {}
  __device__ __forceinline__ void send_to_leader(uint64_t* address, uint64_t value) { *address = value; }
  __device__ __forceinline__ void wait_for_gathered(int) {}

  // Empties the histogram, and has one thread write where its k-th element lies. Barriers come before and after.
  template <int kThreads>
  __device__ __forceinline__ void search(Histogram& histogram, uint32_t k, bool nan, BlockScan<kThreads>& scan,
                                         Found& found) {
    constexpr int kSearchers = kThreads < 256 ? kThreads : 256, kCells = kBins / kSearchers;
    uint32_t sums[kCells] = {}, in_warp = 0;
    if (scan.warp_index() < kSearchers / warp::kLanes) {
      histogram.take(sums);
      in_warp = warp::inclusive_sum(sums[kCells - 1]);
    }
    const uint32_t through = scan.over_warps(in_warp).before + in_warp, before = through - sums[kCells - 1];
    if (before >= k || (through < k && threadIdx.x != kSearchers - 1)) return;

    Found mine = {threadIdx.x * kCells, before, through, nan, 0, 0};
#pragma unroll
    for (const uint32_t sum : sums) {
      if (before + sum < k) {
        ++mine.bin;
        mine.better = before + sum;
      } else {
        mine.through = min(mine.through, before + sum);
      }
    }
    found = mine;
  }
};

}  // namespace kernel_grid::topk::gpu
