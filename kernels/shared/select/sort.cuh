// Orders winners by falling value and rising column, with a bitonic network run by one block.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid::select {

template <class F>
__device__ __forceinline__ uint64_t sort_key(typename F::Bits bits, int column) {
  return uint64_t{F::rank(bits)} << 32 | uint32_t(column);
}

__device__ __forceinline__ int column_of_key(uint64_t key) { return uint32_t(key); }

namespace sort_detail {

// A warp holds a chunk of keys in registers, two a lane.
inline constexpr uint32_t kChunk = 2 * warp::kLanes;

__device__ __forceinline__ uint64_t exchange(uint64_t key, int distance, bool falling) {
  const uint64_t other = __shfl_xor_sync(warp::kAllLanes, key, distance);
  const bool keeps_greater = falling != bool(warp::lane() & distance);
  return (other < key) != keeps_greater ? other : key;
}

// Sorts every chunk, given that its runs of `bitonic_run` keys are bitonic.
template <int kThreads>
__device__ __forceinline__ void sort_chunks(uint64_t* keys, uint32_t count, int bitonic_run) {
#pragma unroll 1
  for (uint32_t first = warp::index() * kChunk; first < count; first += 2 * kThreads) {
    const uint32_t low_at = first + warp::lane(), high_at = low_at + warp::kLanes;
    uint64_t low = low_at < count ? keys[low_at] : ~uint64_t{0}, high = high_at < count ? keys[high_at] : ~uint64_t{0};
#pragma unroll 1
    for (int run = bitonic_run; run <= kChunk; run *= 2) {
      if (run == kChunk && high < low) {
        const uint64_t smaller = high;
        high = low;
        low = smaller;
      }
#pragma unroll
      for (int distance = warp::kLanes / 2; distance > 0; distance /= 2) {
        if (distance >= run) continue;
        low = exchange(low, distance, warp::lane() & run);
        high = exchange(high, distance, (warp::lane() + warp::kLanes) & run);
      }
    }
    if (low_at < count) keys[low_at] = low;
    if (high_at < count) keys[high_at] = high;
  }
  __syncthreads();
}

// Orders each key whose `distance` bit is clear with the one at its place xor `partner`.
template <int kThreads>
__device__ __forceinline__ void order_pairs(uint64_t* keys, uint32_t count, uint32_t distance, uint32_t partner) {
#pragma unroll 1
  for (uint32_t pair = threadIdx.x;; pair += kThreads) {
    const uint32_t low = 2 * pair - (pair & (distance - 1)), high = low ^ partner;
    if (low >= count) break;
    if (high >= count) continue;
    const uint64_t first = keys[low], second = keys[high];
    keys[low] = min(first, second);
    keys[high] = max(first, second);
  }
  __syncthreads();
}

}  // namespace sort_detail

// Sorts in shared or global memory. A barrier must come before it, and it ends with one.
//
// A merge of two runs starts by comparing mirrored places, so every exchange between chunks puts the smaller key first.
// Places past `count` would hold the greatest keys and never move, so they need not exist.
template <int kThreads>
__device__ __forceinline__ void sort_keys(uint64_t* keys, uint32_t count) {
  using namespace sort_detail;
  uint32_t run = kChunk / 2;
#pragma unroll 1
  do {
#pragma unroll 1
    for (uint32_t distance = run; distance >= kChunk; distance /= 2) {
      order_pairs<kThreads>(keys, count, distance, distance == run ? 2 * run - 1 : distance);
    }
    sort_chunks<kThreads>(keys, count, run < kChunk ? 2 : kChunk);
    run *= 2;
  } while (run < count);
}

}  // namespace kernel_grid::select
