// float8 e4m3fn: no infinities, and 448 as the largest value. Conversions round to nearest even and saturate.
#pragma once

#include <bit>
#include <cstdint>

#include "kernels/runtime/device/float16.h"

namespace kernel_grid {

struct Float8 {
  uint8_t bits;
};

inline constexpr float kFloat8Max = 448.0f;

KERNEL_GRID_HOST_DEVICE Float8 to_float8(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFFu;
  if (magnitude > 0x7F800000u) return {0x7F};
  uint32_t code = 0x7E;
  if (magnitude < (127u - 6u) << 23) {
    // Floats in [2^14, 2^15) are 2^-9 apart, as float8 subnormals are, so the addition does the rounding.
    code = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0x1p14f) - std::bit_cast<uint32_t>(0x1p14f);
  } else if (magnitude < std::bit_cast<uint32_t>(kFloat8Max)) {
    code = (magnitude - ((127u - 7u) << 23) + 0x7FFFFu + (magnitude >> 20 & 1u)) >> 20;
  }
  return {static_cast<uint8_t>((bits >> 24 & 0x80u) | code)};
}

KERNEL_GRID_HOST_DEVICE float from_float8(Float8 value) {
  const uint32_t magnitude = value.bits & 0x7Fu;
  // Under float16's bias, the same fields stand for 2^-8 of the value, subnormals included.
  const uint32_t half = (value.bits & 0x80u) << 8 | (magnitude == 0x7Fu ? 0x7E00u : magnitude << 7);
  return to_float(Float16{static_cast<uint16_t>(half)}) * 0x1p8f;
}

}  // namespace kernel_grid
