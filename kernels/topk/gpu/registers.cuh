// A thread's share of a row, held in registers. A warp holds 32 * kVectors consecutive vectors, and deals them out to
// its lanes one at a time, so that each of its loads is contiguous.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/topk/gpu/ptx.cuh"
#include "kernels/topk/gpu/window.cuh"

namespace kernel_grid::topk::gpu {

// Vectors past the window's end are filled with -inf. They come after every real element, so they never win.
template <ValueFormat F, int kVectors>
class Registers {
 public:
  // The block holds the vectors from `first_of_block` on. Nothing is read yet.
  __device__ __forceinline__ Registers(const Window<F>& window, int first_of_block)
      : window_(window),
        first_(first_of_block + (threadIdx.x - warp::lane()) * kVectors + warp::lane()),
        from_(ptx::opaque(window.vectors + first_)) {
    const uint32_t padding = F::word_of(F::kWorstRank);
#pragma unroll
    for (int i = 0; i < kVectors; ++i) vectors_[i] = {padding, padding, padding, padding};
  }

  __device__ __forceinline__ void prefetch_if(bool wanted) const {
#pragma unroll
    for (int i = 0; i < kVectors; ++i) ptx::prefetch_if(wanted & is_whole(i), from_ + i * warp::kLanes);
  }

  __device__ __forceinline__ void load() {
#pragma unroll
    for (int i = 0; i < kVectors; ++i) ptx::load_if(is_whole(i), vectors_[i], from_ + i * warp::kLanes);
    if (window_.has_edges()) load_edges();
  }

  __device__ __forceinline__ uint4 operator[](int i) const { return vectors_[i]; }

  // The number of this thread's vector i among those of its block.
  __device__ __forceinline__ uint32_t number_in_block(uint32_t i) const {
    return (threadIdx.x - warp::lane()) * kVectors + warp::lane() + i * warp::kLanes;
  }

  // The low bits of the result are an element of vector i. To index the array by i would move it to local memory.
  __device__ __forceinline__ uint32_t element(uint32_t i, uint32_t within) const {
    constexpr uint32_t kPerWord = F::kPerVector / 4;
    const uint32_t word = within / kPerWord;
    uint32_t bits = 0;
#pragma unroll
    for (int each = 0; each < kVectors; ++each) {
      const uint4 v = vectors_[each];
      const uint32_t low = word % 2 ? v.y : v.x, high = word % 2 ? v.w : v.z;
      const uint32_t chosen = ptx::opaque(word / 2 ? high : low);
      bits = each == 0 || each == i ? chosen : bits;
    }
    return bits >> 16 * (within % kPerWord);
  }

  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
#pragma unroll
    for (int i = 0; i < kVectors; ++i) visit(ptx::opaque(vectors_[i]));
  }

 private:
  __device__ __forceinline__ bool is_whole(int i) const {
    return (i * warp::kLanes < window_.end_whole() - first_) & (i > 0 || first_ >= window_.first_whole());
  }

  __device__ __forceinline__ void load_edges() {
#pragma unroll 1
    for (int side = 0; side < 2; ++side) {
      const int edge = side == 0 ? 0 : window_.size() - 1;
      const uint32_t distance = edge - first_;
      if (window_.is_whole(edge) || distance % warp::kLanes != 0 || distance >= kVectors * warp::kLanes) continue;
      const uint4 vector = window_.load_edge(edge);
#pragma unroll
      for (int i = 0; i < kVectors; ++i) {
        if (distance == i * warp::kLanes) vectors_[i] = vector;
      }
    }
  }

  Window<F> window_;
  int first_;  // this thread's first vector
  const uint4* from_;
  uint4 vectors_[kVectors];
};

}  // namespace kernel_grid::topk::gpu
