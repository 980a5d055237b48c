// 16-bit floating-point storage types. Conversions round to nearest even and keep subnormals, so the host and the
// device give the same bits for everything but NaN.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid {

struct Float16 {
  uint16_t bits;
};

struct BFloat16 {
  uint16_t bits;
};

KERNEL_GRID_HOST_DEVICE float to_float(float value) { return value; }

KERNEL_GRID_HOST_DEVICE float to_float(BFloat16 value) { return std::bit_cast<float>(uint32_t{value.bits} << 16); }

KERNEL_GRID_HOST_DEVICE float to_float(Float16 value) {
#ifdef __CUDA_ARCH__
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
#else
  const uint32_t sign = uint32_t{value.bits & 0x8000u} << 16;
  const uint32_t magnitude = value.bits & 0x7FFFu;
  const uint32_t normal = (magnitude << 13) + ((magnitude >= 0x7C00u ? 255u - 31u : 127u - 15u) << 23);
  const uint32_t subnormal = std::bit_cast<uint32_t>(static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24f);
  return std::bit_cast<float>(sign | (magnitude < 0x400u ? subnormal : normal));
#endif
}

template <typename T>
KERNEL_GRID_HOST_DEVICE T from_float(float value);

template <>
KERNEL_GRID_HOST_DEVICE float from_float<float>(float value) {
  return value;
}

template <>
KERNEL_GRID_HOST_DEVICE BFloat16 from_float<BFloat16>(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  BFloat16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#else
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + 0x7FFFu + (bits >> 16 & 1u)) >> 16;
  return {static_cast<uint16_t>((bits & 0x7FFFFFFFu) > 0x7F800000u ? 0x7FC0u : rounded)};
#endif
}

template <>
KERNEL_GRID_HOST_DEVICE Float16 from_float<Float16>(float value) {
#ifdef __CUDA_ARCH__
  Float16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#else
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFFu;
  uint32_t result;
  if (magnitude >= (127u + 16u) << 23) {
    result = magnitude > 0x7F800000u ? 0x7E00u : 0x7C00u;
  } else if (magnitude >= (127u - 14u) << 23) {
    result = (magnitude - ((127u - 15u) << 23) + 0xFFFu + (magnitude >> 13 & 1u)) >> 13;
  } else {
    // Floats in [0.5, 1) are 2^-24 apart, as float16 subnormals are, so the addition does the rounding.
    result = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5f) - std::bit_cast<uint32_t>(0.5f);
  }
  return {static_cast<uint16_t>((bits >> 16 & 0x8000u) | result)};
#endif
}

}  // namespace kernel_grid
