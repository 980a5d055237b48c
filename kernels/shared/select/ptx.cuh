// Instructions that CUDA C++ does not offer. Hints do nothing where the architecture lacks them.
#pragma once

#include <cstdint>

namespace kernel_grid::select::ptx {

// L2 is where writes land, so a prefetch is safe even while an earlier kernel is still writing the data.
__device__ __forceinline__ void prefetch(const uint4* vector) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(vector));
}

// Asks L2 for `count` vectors in a row, fewer than 65,536. A whole warp calls this.
__device__ __forceinline__ void prefetch([[maybe_unused]] const uint4* vectors, [[maybe_unused]] int count) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "{ .reg .pred one; elect.sync _|one, 0xffffffff; @one cp.async.bulk.prefetch.L2.global [%0], %1; }" ::"l"(
          vectors),
      "r"(count * 16));
#endif
}

// Each 16-bit half filled with its own sign bit.
__device__ __forceinline__ uint32_t spread_signs(uint32_t halves) {
  uint32_t signs;
  asm("prmt.b32 %0, %1, 0, 0xBB99;" : "=r"(signs) : "r"(halves));
  return signs;
}

// The greater operand, or NaN if either is.
__device__ __forceinline__ float max_or_nan(float a, float b) {
  float result;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(result) : "f"(a), "f"(b));
  return result;
}

// 1 or 0, without a predicate in between.
__device__ __forceinline__ float one_if_above_or_nan(float value, float bar) {
  float result;
  asm("set.gtu.f32.f32 %0, %1, %2;" : "=f"(result) : "f"(value), "f"(bar));
  return result;
}

}  // namespace kernel_grid::select::ptx
