// A block's candidates: whole vectors of the row, in shared memory and in column order.
#pragma once

#include <cstdint>
#include <cute/arch/copy_sm80.hpp>

#include "kernels/topk/gpu/window.cuh"

namespace kernel_grid::topk::gpu {

inline constexpr int kCopyGroups = 4;

template <class F>
struct Stash {
  using Bits = typename F::Bits;

  uint4* vectors;
  int* positions;  // each vector's number in the window; kept only when the slice was filtered
  int count = 0;

  // Swizzled within groups of 8, so that threads may read every vector or runs of 2, 4 or 8 without bank conflicts.
  __device__ __forceinline__ uint4& operator[](int slot) const { return vectors[slot ^ ((slot >> 3) & 7)]; }

  __device__ __forceinline__ uint4 load(int slot) const { return (*this)[slot]; }
  __device__ __forceinline__ int size() const { return count; }

  // For a thread that reads slots threadIdx.x + i * blockDim.x in turn, as it copied them: this waits for the next copy
  // alone, so work on a slice begins while most of it is still on its way. The empty group moves the wait on by one.
  __device__ __forceinline__ uint4 load_in_turn(int slot) const {
    cute::cp_async_fence();
    ptx::wait_for_copies<kCopyGroups>();
    return load(slot);
  }

  __device__ __forceinline__ Bits& element(uint32_t number) const {
    return reinterpret_cast<Bits*>(&(*this)[number / F::kPerVector])[number % F::kPerVector];
  }
};

// The edge vectors that a slice has, one element a thread.
template <class F>
class Edges {
 public:
  __device__ __forceinline__ Edges(const Window<F>& window, const Slice& slice)
      : is_mine_(threadIdx.x < 2 * F::kPerVector && (is_head() ? slice.has_head : slice.has_tail)) {
    const uint32_t vector = is_head() ? slice.first : slice.end_whole();
    if (is_mine_) bits_ = window.element_or_padding(vector * F::kPerVector + threadIdx.x % F::kPerVector);
  }

  __device__ __forceinline__ void store(uint4& head, uint4& tail) const {
    if (is_mine_) reinterpret_cast<typename F::Bits*>(is_head() ? &head : &tail)[threadIdx.x % F::kPerVector] = bits_;
  }

 private:
  static __device__ __forceinline__ bool is_head() { return threadIdx.x < F::kPerVector; }

  bool is_mine_;
  typename F::Bits bits_ = 0;
};

// Starts to copy the whole vectors of a slice that fits into the stash. The last group takes all that is left.
template <int kThreads, class F>
__device__ __forceinline__ void start_copy(const Window<F>& window, const Slice& slice, Stash<F>& stash) {
  using Copy = cute::SM80_CP_ASYNC_CACHEGLOBAL<uint4>;
  static_assert(kThreads % 64 == 0, "a thread's slots must share one swizzle");
  stash.count = slice.end - slice.first;
  const uint4* from = window.vectors + slice.first + threadIdx.x;
  uint4* to = &stash[threadIdx.x];
  const int end = slice.end_whole() - slice.first - threadIdx.x;
#pragma unroll
  for (int group = 0; group < kCopyGroups; ++group) {
    const bool is_head = group == 0 && threadIdx.x == 0 && slice.has_head;
    if (group * kThreads < end && !is_head) Copy::copy(from[group * kThreads], to[group * kThreads]);
    if (group == kCopyGroups - 1) {
#pragma unroll 1
      for (int i = kCopyGroups * kThreads; i < end; i += kThreads) Copy::copy(from[i], to[i]);
    }
    cute::cp_async_fence();
  }
}

}  // namespace kernel_grid::topk::gpu
