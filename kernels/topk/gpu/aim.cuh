// Guesses for the first histogram of a search. A wrong guess costs more passes, and never changes the result.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/topk/gpu/histogram.cuh"
#include "kernels/topk/gpu/window.cuh"

namespace kernel_grid::topk::gpu {

template <class F>
class Aim {
 public:
  static __device__ __forceinline__ Bins anywhere() { return Bins::covering(F::kFirstRank, F::kWorstRank); }

  // For a k-th element known to be at `rank` or better.
  static __device__ __forceinline__ Bins ending_at(uint32_t rank) { return around(rank, kBins - 1); }

  // Starts to read a few vectors at both ends of the window. Every warp of every member reads the same ones, so they
  // agree without talking.
  __device__ __forceinline__ Aim(const Window<F>& window, uint32_t k) : length_(window.length), k_(k) {
    if (!is_selective()) return;
    const int first = window.first_whole(), last = window.end_whole() - 1, step = warp::lane() % 16;
    probe_ = window.vectors[warp::lane() < 16 ? min(first + step, last) : max(last - step, first)];
  }

  // For a k-th element near the top of the row.
  __device__ __forceinline__ Bins near_top() const {
    if (!is_selective()) return anywhere();
    // The worse of two halves' best elements, so that one outlier does not mislead.
    const uint32_t rank = F::rank(F::greatest(probe_));
    const bool even = warp::lane() % 2 == 0;
    const uint32_t top = max(__reduce_min_sync(warp::kAllLanes, even ? rank : ~0u),
                             __reduce_min_sync(warp::kAllLanes, even ? ~0u : rank));
    // The smaller the share of winners, the likelier it is that all of them beat the probe.
    return around(top, k_ < length_ / 32 ? kBins / 2 : kBins / 8);
  }

 private:
  // At 128 bins an octave, the bins span four octaves, and each holds one value of bfloat16.
  static constexpr uint32_t kShift = F::kMantissaBits - 7;

  static __device__ __forceinline__ Bins around(uint32_t rank, uint32_t bin) {
    return {(max(rank >> kShift, (F::kFirstRank >> kShift) + bin) - bin) << kShift, kShift};
  }

  // Also makes sure that the window has a whole vector.
  __device__ __forceinline__ bool is_selective() const { return length_ >= 2 * F::kPerVector && k_ <= length_ / 3; }

  uint32_t length_;
  uint32_t k_;
  uint4 probe_ = {};
};

}  // namespace kernel_grid::topk::gpu
