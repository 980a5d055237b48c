// Guesses for the first histogram of a search. A wrong guess costs more passes, and never changes the result.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/topk/gpu/histogram.cuh"
#include "kernels/topk/gpu/window.cuh"

namespace kernel_grid::topk::gpu {

template <ValueFormat F>
class Aim {
 public:
  static __device__ __forceinline__ Bins anywhere() { return {0, 8 * sizeof(typename F::Bits) - kLogBins}; }

  // For a k-th element known to be at `rank` or better.
  static __device__ __forceinline__ Bins ending_at(uint32_t rank) { return around(rank, kBins - 1, kShift); }

  // The same, but with the narrower bins of `probed` if the rank lies among them.
  static __device__ __forceinline__ Bins ending_at(uint32_t rank, Bins probed) {
    const bool is_among = (rank - probed.start) >> probed.shift < kBins;
    return around(rank, kBins - 1, kShift > 0 && is_among ? min(probed.shift, kShift) : kShift);
  }

  // Warp 0 goes by a probe: a few vectors at both ends of the window. Every member of a team reads the same ones, so
  // they agree without talking.
  __device__ __forceinline__ Aim(const Window<F>& window, uint32_t k, int warp) : is_prober_(warp == 0) {
    if (!is_prober_) return;
    constexpr int kEachEnd = warp::kLanes / 2;
    const int first = window.first_whole(), last = window.end_whole() - 1, step = warp::lane() % kEachEnd;
    from_ = ptx::opaque(window.vectors + (warp::lane() < kEachEnd ? min(first + step, last) : max(last - step, first)));
    // The smaller the share of winners, the likelier it is that all of them beat the probe. A large share may reach
    // down to zero, and so to any octave. A window of two vectors' length is sure to have a whole one.
    const uint32_t length = window.length;
    const uint32_t bin = k <= length / 16 ? kBins / 2 : k <= length / 6 ? kBins / 4 : kBins / 8;
    bin_of_top_ = ptx::opaque(k <= length / 3 && length >= 2 * F::kPerVector ? bin : kNoProbe);
    ptx::prefetch_if(bin_of_top_ != kNoProbe, from_);
  }

  // Earlier kernels must have ended.
  __device__ __forceinline__ void start_probe() { ptx::load_if(bin_of_top_ != kNoProbe, probe_, from_); }

  // Leaves the bins of the first pass in shared memory. A barrier must follow.
  __device__ __forceinline__ void publish(Bins& bins) const {
    if (!is_prober_) return;
    // The top is the worse of two halves' best elements, so that one outlier does not mislead.
    const uint32_t rank = F::rank(F::greatest(probe_));
    const bool even = warp::lane() % 2 == 0;
    const uint32_t top = max(__reduce_min_sync(warp::kAllLanes, even ? rank : ~0u),
                             __reduce_min_sync(warp::kAllLanes, even ? ~0u : rank));
    uint32_t shift = kShift;
    if constexpr (kShift > 0) {
      // Values that lie close together get narrower bins, which reach at least twice their spread to either side.
      const uint32_t spread = __reduce_max_sync(warp::kAllLanes, rank) - top;
      shift = min(uint32_t(max(32 - __clz(spread) - (kLogBins - 2), 0)), kShift);
    }
    const Bins guess = around(top, shift == kShift ? bin_of_top_ : kBins / 2, shift);
    if (warp::lane() == 0) bins = bin_of_top_ == kNoProbe ? anywhere() : guess;
  }

 private:
  // At 128 bins an octave, the bins span four octaves, and each holds one value of bfloat16.
  static constexpr uint32_t kShift = F::kMantissaBits - 7;

  static constexpr uint32_t kNoProbe = 0;

  static __device__ __forceinline__ Bins around(uint32_t rank, uint32_t bin, uint32_t shift) {
    return {(max(rank >> shift, bin) - bin) << shift, shift};
  }

  bool is_prober_;
  uint32_t bin_of_top_ = kNoProbe;  // where the top of the probe is to lie
  const uint4* from_ = nullptr;
  uint4 probe_ = {};
};

}  // namespace kernel_grid::topk::gpu
