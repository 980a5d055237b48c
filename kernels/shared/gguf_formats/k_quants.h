// The K formats: 256 elements, in groups of 16 or 32 that each have a small integer scale.
#pragma once

#include "kernels/shared/gguf_formats/codes.h"

namespace kernel_grid::gguf {

// 16 bytes of 4-bit scale and 4-bit minimum | 64 bytes of codes | f16 scale | f16 scale of minima
struct Q2_K : BlockFormat<10, 256, 84, 0> {
  static constexpr bool has_offset = true;
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const uint32_t pair = b.u8(g / 2);
    return {two_bit_codes(b, 16, g), b.f16(80) * bits(pair, 0, 4), -(b.f16(82) * bits(pair, 4, 4))};
  }
};

// 32 bytes of third bits | 64 bytes of low bits | 12 bytes of 6-bit scales | f16 scale
struct Q3_K : BlockFormat<11, 256, 110, 4> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const auto group = g / 2;
    const int low = bits(b.u8(96 + group % 8), 4 * (group / 8), 4);
    const int high = bits(b.u8(104 + group % 4), 2 * (group / 4), 2);
    return {two_bit_codes(b, 32, g) | one_bit_codes(b, 0, g, 2), b.f16(108) * (low + 16 * high - 32)};
  }
};

namespace detail {

// Q4_K and Q5_K start with f16 scale | f16 scale of minima | 12 bytes that hold a 6-bit scale and minimum for each of 8
// groups. Here each of those is the low six bits of a byte, with groups 0-3 in the early words and 4-7 in the late
// ones.
struct GroupScales {
  uint32_t early_scales, early_mins, late_scales, late_mins;

  // A late group has the top two bits of an early group's byte, and a nibble of the last word.
  KERNEL_GRID_HOST_DEVICE explicit GroupScales(auto b)
      : early_scales(b.u32(4)),
        early_mins(b.u32(8)),
        late_scales((b.u32(12) & 0x0f0f0f0f) | (early_scales >> 2 & 0x30303030)),
        late_mins((b.u32(12) >> 4 & 0x0f0f0f0f) | (early_mins >> 2 & 0x30303030)) {}
};

// What the two share. They have 128 bytes of nibbles at `nibbles_offset`.
KERNEL_GRID_HOST_DEVICE Octet decode_with_minima(auto b, int nibbles_offset, auto g) {
  const auto group = g / 4;
  const GroupScales words(b);
  const bool late = group / 4;
  const int scale = bits(late ? words.late_scales : words.early_scales, 8 * (group % 4), 6);
  const int min = bits(late ? words.late_mins : words.early_mins, 8 * (group % 4), 6);
  const Codes packed = b.u64(nibbles_offset + 32 * (group / 2) + 8 * (g % 4));
  return {bits_of_each(packed, 4 * (group % 2), 4), b.f16(0) * scale, -(b.f16(2) * min)};
}

}  // namespace detail

// 16 bytes of scales | 128 bytes of codes
struct Q4_K : BlockFormat<12, 256, 144, 0> {
  static constexpr bool has_offset = true;
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) { return detail::decode_with_minima(b, 16, g); }
};

// 16 bytes of scales | 32 bytes of fifth bits | 128 bytes of low bits
struct Q5_K : BlockFormat<13, 256, 176, 0> {
  static constexpr bool has_offset = true;
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    Octet octet = detail::decode_with_minima(b, 48, g);
    octet.codes |= one_bit_codes(b, 16, g, 4);
    return octet;
  }
};

// 128 bytes of low nibbles | 64 bytes of top bits | 16 signed scales | f16 scale
struct Q6_K : BlockFormat<14, 256, 210, 32> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const Codes low = bits_of_each(b.u64(64 * (g / 16) + 8 * (g % 8)), 4 * (g / 8 % 2), 4);
    return {low | two_bit_codes(b, 128, g, 4), b.f16(208) * b.s8(192 + g / 2)};
  }
};

}  // namespace kernel_grid::gguf
