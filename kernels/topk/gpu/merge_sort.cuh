// Sorts distinct keys in shared memory. Each key finds its own place: first in a short run, by counting the smaller
// keys, and then in runs twice as long at each level, by a binary search of the other half.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/topk/select/args.h"

namespace kernel_grid::topk::gpu {

namespace merge_sort_detail {

static_assert(kSortRun == warp::kLanes, "a warp places one run");

__device__ __forceinline__ void sort_runs(const uint64_t* from, uint64_t* to, uint32_t count) {
#pragma unroll 1
  for (uint32_t i = threadIdx.x; i < count; i += blockDim.x) {
    const uint64_t key = from[i];
    uint32_t place = i / kSortRun * kSortRun;
    const ulonglong2* const run = reinterpret_cast<const ulonglong2*>(from + place);
#pragma unroll 8
    for (int pair = 0; pair < kSortRun / 2; ++pair) place += (run[pair].x < key) + (run[pair].y < key);
    to[place] = key;
  }
}

// A thread takes two neighbouring keys, which lie in one run, so that it has two searches under way at a time.
__device__ __forceinline__ void merge_runs(const uint64_t* from, uint64_t* to, uint32_t count, uint32_t run) {
#pragma unroll 1
  for (uint32_t i = 2 * threadIdx.x; i < count; i += 2 * blockDim.x) {
    const ulonglong2 keys = *reinterpret_cast<const ulonglong2*>(from + i);
    const uint32_t other = (i ^ run) & ~(run - 1), other_end = min(other + run, count);
    uint32_t passed_x = other, passed_y = other;  // all keys of the other run before these are smaller
#pragma unroll 1
    for (uint32_t step = run; step > 0; step /= 2) {
      const uint32_t next_x = passed_x + step, next_y = passed_y + step;
      const uint64_t probe_x = from[min(next_x, other_end) - 1], probe_y = from[min(next_y, other_end) - 1];
      if (next_x <= other_end && probe_x < keys.x) passed_x = next_x;
      if (next_y <= other_end && probe_y < keys.y) passed_y = next_y;
    }
    const uint32_t place = (i & ~run) - other;
    to[place + passed_x] = keys.x;
    if (i + 1 < count) to[place + 1 + passed_y] = keys.y;
  }
}

}  // namespace merge_sort_detail

// Both buffers hold `count` keys, rounded up to whole runs. Returns the one with the result. The whole block calls
// this, and it begins and ends with a barrier.
__device__ __forceinline__ const uint64_t* merge_sort(uint64_t* keys, uint64_t* spare, uint32_t count) {
  using namespace merge_sort_detail;
  if (threadIdx.x < -count % kSortRun) keys[count + threadIdx.x] = ~uint64_t{0};
  __syncthreads();
  sort_runs(keys, spare, count);
  __syncthreads();
  uint64_t *from = spare, *to = keys;
#pragma unroll 1
  for (uint32_t run = kSortRun; run < count; run *= 2) {
    merge_runs(from, to, count, run);
    __syncthreads();
    uint64_t* const merged = to;
    to = from;
    from = merged;
  }
  return from;
}

}  // namespace kernel_grid::topk::gpu
