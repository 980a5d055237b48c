// FP8 conversions of several values at once: in hardware since sm_89, and by the CPU's code before that.
#pragma once

#include <cstdint>

#include "kernels/shared/fp8/float8.h"

namespace kernel_grid {

// The codes of four values, the first in the lowest byte.
__device__ __forceinline__ uint32_t to_float8x4(float a, float b, float c, float d) {
#if __CUDA_ARCH__ >= 890
  uint32_t codes;
  asm("{ .reg .b16 low, high;\n"
      "cvt.rn.satfinite.e4m3x2.f32 low, %2, %1;\n"
      "cvt.rn.satfinite.e4m3x2.f32 high, %4, %3;\n"
      "mov.b32 %0, {low, high}; }"
      : "=r"(codes)
      : "f"(a), "f"(b), "f"(c), "f"(d));
  return codes;
#else
  return to_float8(a).bits | to_float8(b).bits << 8 | to_float8(c).bits << 16 | uint32_t{to_float8(d).bits} << 24;
#endif
}

__device__ __forceinline__ float2 from_float8x2(uint16_t codes) {
#if __CUDA_ARCH__ >= 890
  uint32_t halves;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(codes));
  return {to_float(Float16{static_cast<uint16_t>(halves)}), to_float(Float16{static_cast<uint16_t>(halves >> 16)})};
#else
  return {from_float8({static_cast<uint8_t>(codes)}), from_float8({static_cast<uint8_t>(codes >> 8)})};
#endif
}

// Stores the codes of scaled(0) to scaled(N - 1) in one access.
template <int N, class Scaled>
__device__ __forceinline__ void store_codes(Float8* destination, Scaled scaled) {
  const auto word = [&](int i) { return to_float8x4(scaled(i), scaled(i + 1), scaled(i + 2), scaled(i + 3)); };
  if constexpr (N == 4) {
    *reinterpret_cast<uint32_t*>(destination) = word(0);
  } else if constexpr (N == 8) {
    *reinterpret_cast<uint2*>(destination) = make_uint2(word(0), word(4));
  } else {
    static_assert(N == 16, "no access has that width");
    *reinterpret_cast<uint4*>(destination) = make_uint4(word(0), word(4), word(8), word(12));
  }
}

}  // namespace kernel_grid
