// A block's candidates: whole vectors of the row, in shared memory and in column order.
#pragma once

#include <cstdint>

#include "kernels/topk/gpu/ptx.cuh"
#include "kernels/topk/gpu/window.cuh"
#include "kernels/topk/select/slice.h"

namespace kernel_grid::topk::gpu {

// A slice, and the edges of the window that lie in it.
struct EdgedSlice : Slice {
  bool has_head;
  bool has_tail;

  template <ValueFormat F>
  __device__ __forceinline__ EdgedSlice(const Window<F>& window, int block, int log_cluster_size, int log_min_size)
      : Slice(window.size(), block, log_cluster_size, log_min_size),
        has_head(first < window.first_whole()),
        has_tail(end > window.end_whole()) {}

  __device__ __forceinline__ int first_whole() const { return first + has_head; }
  __device__ __forceinline__ int end_whole() const { return end - has_tail; }
};

// A thread copies its share of a slice in this many groups, which it can wait for one by one.
inline constexpr int kCopyGroups = 4;

template <ValueFormat F, int kThreads>
struct Stash {
  static_assert(kThreads % 64 == 0, "a thread's slots must share one swizzle");
  using Bits = typename F::Bits;

  uint4* vectors;
  int* positions;  // each vector's number in the window; kept only when the slice was filtered
  int count = 0;

  // Swizzled within groups of 8, so that threads may read every vector or runs of 2, 4 or 8 without bank conflicts.
  __device__ __forceinline__ uint4& operator[](int slot) const { return vectors[slot ^ ((slot >> 3) & 7)]; }

  __device__ __forceinline__ uint4 load(int slot) const { return (*this)[slot]; }
  __device__ __forceinline__ int size() const { return count; }

  // A thread visits the slots that it copied, and waits for each copy alone. So work on a slice begins while most of
  // it is still on its way. Closing an empty group moves the wait on to the next copy.
  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
    const uint4* vector = &(*this)[threadIdx.x];
#pragma unroll 1
    for (int slot = threadIdx.x; slot < count; slot += kThreads, vector += kThreads) {
      ptx::close_copy_group();
      ptx::wait_for_copies<kCopyGroups>();
      visit(*vector);
    }
  }

  __device__ __forceinline__ Bits& element(uint32_t number) const {
    return reinterpret_cast<Bits*>(&(*this)[number / F::kPerVector])[number % F::kPerVector];
  }

  // Starts to copy the whole vectors of a slice that fits. The last group takes all that is left.
  __device__ __forceinline__ void start_copy(const Window<F>& window, const EdgedSlice& slice) {
    count = slice.end - slice.first;
    const uint4* from = window.vectors + slice.first + threadIdx.x;
    uint4* to = &(*this)[threadIdx.x];
    const int end = slice.end_whole() - slice.first - threadIdx.x;
#pragma unroll
    for (int group = 0; group < kCopyGroups; ++group) {
      const bool is_head = group == 0 && threadIdx.x == 0 && slice.has_head;
      if (group * kThreads < end && !is_head) ptx::start_copy(to + group * kThreads, from + group * kThreads);
      if (group == kCopyGroups - 1) {
#pragma unroll 1
        for (int i = kCopyGroups * kThreads; i < end; i += kThreads) ptx::start_copy(to + i, from + i);
      }
      ptx::close_copy_group();
    }
  }
};

// The edge vectors that a slice has, one element a thread.
template <ValueFormat F>
class Edges {
 public:
  __device__ __forceinline__ Edges(const Window<F>& window, const EdgedSlice& slice)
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

}  // namespace kernel_grid::topk::gpu
