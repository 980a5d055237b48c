// Prefix sums over a block that cost one barrier each, however many follow one another.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid {

struct Prefix {
  uint32_t before;
  uint32_t total;
};

template <int kThreads>
class BlockScan {
 public:
  static constexpr int kWarps = kThreads / warp::kLanes;

  // Scans alternate between two buffers, so the barrier of one frees the buffer of the one before.
  struct Storage {
    uint32_t warp_totals[2][kWarps];
  };

  __device__ explicit BlockScan(Storage& storage) : storage_(storage), warp_(warp::index()) {}

  __device__ __forceinline__ int warp_index() const { return warp_; }

  // Over one value a warp, which its last lane holds.
  __device__ __forceinline__ Prefix over_warps(uint32_t value) {
    uint32_t* totals = storage_.warp_totals[turn_];
    turn_ ^= 1;
    if (warp::lane() == warp::kLanes - 1) totals[warp_] = value;
    __syncthreads();
    const uint32_t total = warp::lane() < kWarps ? totals[warp::lane()] : 0;
    return {warp::sum(warp::lane() < warp_ ? total : 0), warp::sum(total)};
  }

  __device__ __forceinline__ Prefix over_threads(uint32_t value) {
    const uint32_t inclusive = warp::inclusive_sum(value);
    const Prefix warps = over_warps(inclusive);
    return {warps.before + inclusive - value, warps.total};
  }

 private:
  Storage& storage_;
  int warp_;
  int turn_ = 0;
};

}  // namespace kernel_grid
