// Sums across the lanes of a warp and the warps of a block. Every lane must take part.
#pragma once

#include <cstdint>

namespace kernel_grid::warp {

inline constexpr int kLanes = 32;
inline constexpr uint32_t kAllLanes = 0xFFFFFFFFu;

__device__ __forceinline__ int lane() { return threadIdx.x % kLanes; }

// The shuffle tells the compiler that all lanes agree, so that a branch on the result is not divergent.
__device__ __forceinline__ int index() { return __shfl_sync(kAllLanes, threadIdx.x / kLanes, 0); }

__device__ __forceinline__ uint32_t sum(uint32_t value) { return __reduce_add_sync(kAllLanes, value); }

__device__ __forceinline__ float float_sum(float value) {
#pragma unroll
  for (int distance = kLanes / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(kAllLanes, value, distance);
  return value;
}

__device__ __forceinline__ uint32_t broadcast(uint32_t value, int from_lane) {
  return __shfl_sync(kAllLanes, value, from_lane);
}

// How many lanes below this one are set in a ballot.
__device__ __forceinline__ int count_below(uint32_t ballot) { return __popc(ballot & ((1u << lane()) - 1)); }

__device__ __forceinline__ uint32_t inclusive_sum(uint32_t value) {
#pragma unroll
  for (int distance = 1; distance < kLanes; distance *= 2) {
    // The shuffle's own predicate says whether the source lane exists, which saves a compare and a select.
    asm volatile(
        "{ .reg .pred exists; .reg .u32 other;"
        "  shfl.sync.up.b32 other|exists, %0, %1, 0, 0xffffffff;"
        "  @exists add.u32 %0, %0, other; }"
        : "+r"(value)
        : "r"(distance));
  }
  return value;
}

}  // namespace kernel_grid::warp
