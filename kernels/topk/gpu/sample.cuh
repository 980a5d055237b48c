// Guesses a floor for a long row: a rank that somewhat more than k of its vectors reach.
//
// The sample takes one short run of vectors from each of many equal stretches of the row, so a sorted row or one with
// a single bump is as easy as a random one. Every member of a team draws the same sample and gets the same floor.
#pragma once

#include <cstdint>

#include "kernels/topk/gpu/cut.cuh"
#include "kernels/topk/gpu/solo.cuh"
#include "kernels/topk/gpu/stash.cuh"

namespace kernel_grid::topk::gpu {

template <ValueFormat F, int kThreads>
class Sample {
 public:
  __device__ __forceinline__ Sample(const Window<F>& window, int slice_size, int log_spacing)
      : vectors_(window.vectors + window.first_whole()), population_(window.end_whole() - window.first_whole()) {
    // Taking half as much again rounds to the nearest power of two, rather than down.
    const uint32_t per_thread = (uint32_t(slice_size) + slice_size / 2) / kThreads >> log_spacing;
    log_per_thread_ = min(31 - __clz(per_thread | 1), kLogMaxPerThread);
    stretch_ = uint32_t(population_) / (kThreads / kLanesEach) >> max(log_per_thread_ - 1, 0);
  }

  __device__ __forceinline__ void prefetch() const {
#pragma unroll 1
    for (int i = 0; i < per_thread(); i += 2) {
      const Pair pair = pair_at(i);
      ptx::prefetch(pair.first);
      ptx::prefetch_if(per_thread() > 1, pair.second);
    }
  }

  // Puts the greatest element of each sampled vector in the stash. A barrier must come between this and floor().
  __device__ __forceinline__ void draw(Stash<F, kThreads>& stash) const {
#pragma unroll 1
    for (int i = 0; i < per_thread(); i += 2) {
      const Pair pair = pair_at(i);
      const uint4 first = ptx::load(pair.first);
      uint4 second = {};
      ptx::load_if(per_thread() > 1, second, pair.second);
      stash.element(i * kThreads + threadIdx.x) = F::greatest(first);
      stash.element((i + 1) * kThreads + threadIdx.x) = F::greatest(second);  // past the end, if there is no second
    }
    stash.count = size() / F::kPerVector;
  }

  __device__ __forceinline__ uint32_t floor(uint32_t k, const Stash<F, kThreads>& stash, Bins bins,
                                            CutFinder<F>& finder, int warp) const {
    // The number of the row's k best vectors in the sample is at most Poisson, and rarely 4 deviations over its mean.
    const float mean = __fdividef(float(k) * size(), population_);
    const uint32_t wanted = min(uint32_t(mean + 4 * mean * rsqrtf(mean) + 3.5f), size());
    Solo solo(warp);
    // The filter compares with the floor's value, so that must not be NaN.
    return max(finder.find(stash, {.k = wanted, .slack = wanted / 4}, bins, solo).rank, F::kBestRank);
  }

 private:
  // Four lanes read a run of 64 bytes, the least that DRAM delivers. In a larger sample they read 128, two vectors
  // each, since it is the number of places that costs time.
  static constexpr int kLanesEach = 4;
  struct Pair {
    const uint4 *first, *second;
  };

  static constexpr int kLogMaxPerThread = 2;

  __device__ __forceinline__ int per_thread() const { return 1 << log_per_thread_; }
  __device__ __forceinline__ int size() const { return per_thread() * kThreads; }

  // The place in the stretch is hashed, so that a row with a period does not fool the sample.
  __device__ __forceinline__ Pair pair_at(int i) const {
    const uint32_t stretch = (i / 2 * kThreads + threadIdx.x) / kLanesEach;
    const uint32_t mixed = (stretch + 1) * 0x9E3779B9u;
    const uint32_t place = stretch * stretch_ + __umulhi((mixed ^ mixed >> 15) * 0x85EBCA6Bu, stretch_);
    const uint32_t run = per_thread() > 1 ? 2 * kLanesEach : kLanesEach, last = population_ - 1;
    const uint32_t first = (place & -run) + threadIdx.x % kLanesEach;
    return {vectors_ + min(first, last), vectors_ + min(first + kLanesEach, last)};
  }

  const uint4* vectors_;
  int population_;
  int log_per_thread_;
  uint32_t stretch_;
};

}  // namespace kernel_grid::topk::gpu
