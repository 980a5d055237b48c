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
    log_per_thread_ = min(31 - __clz(uint32_t(slice_size) / kThreads >> log_spacing | 1), kLogMaxPerThread);
    stretch_ = uint32_t(population_) / (kThreads / kRun) >> log_per_thread_;
  }

  __device__ __forceinline__ void prefetch() const {
#pragma unroll 1
    for (int i = 0; i < per_thread(); ++i) ptx::prefetch(address(i));
  }

  // Puts the greatest element of each sampled vector in the stash. A barrier must come between this and floor().
  __device__ __forceinline__ void draw(Stash<F, kThreads>& stash) const {
#pragma unroll 1
    for (int i = 0; i < per_thread(); ++i) {
      stash.element(i * kThreads + threadIdx.x) = F::greatest(ptx::load(address(i)));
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
  static constexpr int kRun = 4;  // 64 bytes, the least that DRAM delivers

  static constexpr int kLogMaxPerThread = 2;

  __device__ __forceinline__ int per_thread() const { return 1 << log_per_thread_; }
  __device__ __forceinline__ int size() const { return per_thread() * kThreads; }

  // The place in the stretch is hashed, so that a row with a period does not fool the sample.
  __device__ __forceinline__ const uint4* address(int i) const {
    const uint32_t stretch = (i * kThreads + threadIdx.x) / kRun;
    const uint32_t mixed = (stretch + 1) * 0x9E3779B9u;
    const uint32_t place = stretch * stretch_ + __umulhi((mixed ^ mixed >> 15) * 0x85EBCA6Bu, stretch_);
    return vectors_ + min(place / kRun * kRun + threadIdx.x % kRun, uint32_t(population_ - 1));
  }

  const uint4* vectors_;
  int population_;
  int log_per_thread_;
  uint32_t stretch_;
};

}  // namespace kernel_grid::topk::gpu
