// Fast powers of two, a loop, and the reductions over a warp that the runtime lacks. Every lane takes part in those.
#pragma once

#include <cstdint>
#include <limits>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/select/format.cuh"

namespace kernel_grid::sampling {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();
inline constexpr float kMaxFloat = std::numeric_limits<float>::max();

// These two are one instruction each, and have an error of about 2^-22. They treat subnormal numbers as zero.
__device__ __forceinline__ float fast_exp2(float exponent) {
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(exponent));
  return power;
}

__device__ __forceinline__ float fast_log2(float power) {
  float exponent;
  asm("lg2.approx.ftz.f32 %0, %1;" : "=f"(exponent) : "f"(power));
  return exponent;
}

__device__ __forceinline__ float weight_of(float logit, float max, float scale) {
  return fast_exp2(__fmul_rn(logit - max, scale));
}

// Ranks of floats fall as the floats rise, and NaN has the least.
__device__ __forceinline__ uint32_t float_rank(float value) {
  return select::Format<float>::rank(__float_as_uint(value));
}

__device__ __forceinline__ float float_of_rank(uint32_t rank) {
  return __uint_as_float(select::Format<float>::bits_of(rank));
}

// The result is NaN if any lane's value is.
__device__ __forceinline__ float warp_max(float value) {
  return float_of_rank(__reduce_min_sync(warp::kAllLanes, float_rank(value)));
}

// The hardware adds only 32 bits, so the low word goes in two halves, which cannot overflow.
__device__ __forceinline__ uint64_t warp_sum(uint64_t value) {
  const uint32_t low = uint32_t(value);
  return (uint64_t{warp::sum(uint32_t(value >> 32))} << 32) + (uint64_t{warp::sum(low >> 16)} << 16) +
         warp::sum(low & 0xFFFF);
}

__device__ __forceinline__ uint64_t warp_running_sum(uint64_t value) {
#pragma unroll
  for (int distance = 1; distance < warp::kLanes; distance *= 2) {
    const uint64_t earlier = __shfl_up_sync(warp::kAllLanes, value, distance);
    if (warp::lane() >= distance) value += earlier;
  }
  return value;
}

// Calls visit(i, i < count) for i from 0 to at least count - 1, four at a time. With no branch between them, the loads
// of four visits are under way at once. The compiler's own unrolling would test the count after each.
template <class Visit>
__device__ __forceinline__ void in_fours(uint32_t count, Visit visit) {
#pragma unroll 1
  for (uint32_t first = 0; first < count; first += 4) {
#pragma unroll
    for (uint32_t i = first; i != first + 4; ++i) visit(i, i < count);
  }
}

// The highest lane whose condition holds. There must be one.
__device__ __forceinline__ int last_lane_with(bool condition) {
  return 31 - __clz(__ballot_sync(warp::kAllLanes, condition));
}

// The lowest lane whose condition holds, or -1.
__device__ __forceinline__ int first_lane_with(bool condition) {
  return __ffs(__ballot_sync(warp::kAllLanes, condition)) - 1;
}

}  // namespace kernel_grid::sampling
