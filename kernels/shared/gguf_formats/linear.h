// Formats with evenly spaced codes and one scale a block.
#pragma once

#include "kernels/shared/gguf_formats/codes.h"

namespace kernel_grid::gguf {

// f16 scale | 128 bits, which stand for -1 and 1
struct Q1_0 : BlockFormat<41, 128, 18, 1> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) { return {spread_bits(b.u8(2 + g)) << 1, b.f16(0)}; }
};

// f16 scale | 64 two-bit codes, in order
struct Q2_0 : BlockFormat<42, 64, 18, 1> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    return {join(spread_codes(b.u8(2 + 2 * g)), spread_codes(b.u8(3 + 2 * g))), b.f16(0)};
  }

 private:
  // The four codes of a byte, each in a byte of its own.
  KERNEL_GRID_HOST_DEVICE static uint32_t spread_codes(uint32_t byte) {
    const uint32_t halves = byte * (1 | 1 << 12) & 0x000f000f;
    return halves * (1 | 1 << 6) & 0x03030303;
  }
};

// f16 scale | 16 bytes of codes
struct Q4_0 : BlockFormat<2, 32, 18, 8> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) { return {four_bit_codes(b, 2, g), b.f16(0)}; }
};

// f16 scale | f16 minimum | 16 bytes of codes
struct Q4_1 : BlockFormat<3, 32, 20, 0> {
  static constexpr bool has_offset = true;
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) { return {four_bit_codes(b, 4, g), b.f16(0), b.f16(2)}; }
};

// f16 scale | 4 bytes of fifth bits | 16 bytes of low bits
struct Q5_0 : BlockFormat<6, 32, 22, 16> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    return {four_bit_codes(b, 6, g) | spread_bits(b.u8(2 + g)) << 4, b.f16(0)};
  }
};

// f16 scale | f16 minimum | 4 bytes of fifth bits | 16 bytes of low bits
struct Q5_1 : BlockFormat<7, 32, 24, 0> {
  static constexpr bool has_offset = true;
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    return {four_bit_codes(b, 8, g) | spread_bits(b.u8(4 + g)) << 4, b.f16(0), b.f16(2)};
  }
};

// f16 scale | 32 signed codes
struct Q8_0 : BlockFormat<8, 32, 34, kSignedZero> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) { return {from_signed(b.u64(2 + 8 * g)), b.f16(0)}; }
};

// f16 scale | f16 sum of the elements, which only dot products use | 32 signed codes
struct Q8_1 : BlockFormat<9, 32, 36, kSignedZero> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) { return {from_signed(b.u64(4 + 8 * g)), b.f16(0)}; }
};

// f32 scale | 256 signed codes | 16 int16 sums of 16 codes each, which only dot products use
struct Q8_K : BlockFormat<15, 256, 292, kSignedZero> {
  static constexpr bool has_wide_scale = true;
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) { return {from_signed(b.u64(4 + 8 * g)), b.f32(0)}; }
};

}  // namespace kernel_grid::gguf
