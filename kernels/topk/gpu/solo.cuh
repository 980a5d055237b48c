// The team of one block. team.cuh says what each call means.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/topk/gpu/team.cuh"

namespace kernel_grid::topk::gpu {

class Solo {
 public:
  struct Storage {};

  // `warp` is warp::index(), which the caller already has.
  __device__ __forceinline__ explicit Solo(int warp) : warp_(warp) {}
  __device__ __forceinline__ Solo(Storage&, int /*leader*/, int /*members*/, int warp) : warp_(warp) {}

  __device__ __forceinline__ int member() const { return 0; }
  __device__ __forceinline__ void assemble() {}
  __device__ __forceinline__ void share_list(void*, Prefix, uint32_t, bool) {}
  __device__ __forceinline__ void send_to_leader(uint64_t* place, uint64_t key) { *place = key; }
  __device__ __forceinline__ void wait_for_keys(uint32_t) {}

  // One warp does it all, which needs no barrier and leaves the SM's issue slots to other blocks. It finds the part of
  // the histogram that holds the k-th element, then the lane that read its bin, and then the bin.
  template <class Report>
  __device__ __forceinline__ void search(Histogram& histogram, uint32_t k, bool nan, Report report) const {
    constexpr int kPerLane = 4, kPerPart = kPerLane * warp::kLanes, kParts = kBins / kPerPart;
    if (warp_ != 0) return;
    uint4 parts[kParts];
#pragma unroll
    for (int part = 0; part < kParts; ++part) parts[part] = histogram.take<uint4>(part * warp::kLanes + warp::lane());

    uint4 counts = parts[0];
    uint32_t first_bin = 0, before_part = 0, passed = 0;
#pragma unroll
    for (int part = 1; part < kParts; ++part) {
      const uint4 previous = parts[part - 1];
      passed += warp::sum(previous.x + previous.y + previous.z + previous.w);
      if (passed < k) counts = parts[part], first_bin = part * kPerPart, before_part = passed;
    }

    const uint32_t sums[kPerLane] = {counts.x, counts.x + counts.y, counts.x + counts.y + counts.z,
                                     counts.x + counts.y + counts.z + counts.w};
    const uint32_t through = before_part + warp::inclusive_sum(sums[kPerLane - 1]);
    const uint32_t before = through - sums[kPerLane - 1];
    // A running sum under k leaves a small distance to the last place before the k-th element. Any other wraps around.
    const uint32_t last_better = k - 1 - before;
    uint32_t passed_bins = 0, nearest_under = last_better, nearest_over = 0;
#pragma unroll
    for (const uint32_t sum : sums) {
      const uint32_t distance = last_better - sum;
      passed_bins += sum <= last_better;
      nearest_under = min(nearest_under, distance);
      nearest_over = max(nearest_over, distance);
    }
    const Found mine = {
        first_bin + warp::lane() * kPerLane + passed_bins, {0, k - 1 - nearest_under}, {0, k - 1 - nearest_over}, nan};
    // If there are fewer than k elements, the last lane reports that.
    if (before < k && (through >= k || warp::lane() == warp::kLanes - 1)) report(mine);
  }

 private:
  int warp_;
};

static_assert(Team<Solo>);

}  // namespace kernel_grid::topk::gpu
