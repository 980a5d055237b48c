// Formats with evenly spaced codes and one scale a block.
#pragma once

#include "kernels/shared/gguf_formats/codes.h"

namespace kernel_grid::gguf {

// f16 scale | 16 bytes of codes
struct Q4_0 : BlockFormat<2, 32, 18, 8> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(Bytes b, int g) { return {four_bit_codes(b, 2, g), b.f16(0)}; }
};

// f16 scale | f16 minimum | 16 bytes of codes
struct Q4_1 : BlockFormat<3, 32, 20, 0> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(Bytes b, int g) { return {four_bit_codes(b, 4, g), b.f16(0), b.f16(2)}; }
};

// f16 scale | 4 bytes of fifth bits | 16 bytes of low bits
struct Q5_0 : BlockFormat<6, 32, 22, 16> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(Bytes b, int g) {
    return {four_bit_codes(b, 6, g) | spread_bits(b.u8(2 + g)) << 4, b.f16(0)};
  }
};

// f16 scale | f16 minimum | 4 bytes of fifth bits | 16 bytes of low bits
struct Q5_1 : BlockFormat<7, 32, 24, 0> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(Bytes b, int g) {
    return {four_bit_codes(b, 8, g) | spread_bits(b.u8(4 + g)) << 4, b.f16(0), b.f16(2)};
  }
};

// f16 scale | 32 signed codes
struct Q8_0 : BlockFormat<8, 32, 34, kSignedZero> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(Bytes b, int g) { return {from_signed(b.u64(2 + 8 * g)), b.f16(0)}; }
};

// f32 scale | 256 signed codes | 16 int16 sums of 16 codes each, which only dot products use
struct Q8_K : BlockFormat<15, 256, 292, kSignedZero> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(Bytes b, int g) { return {from_signed(b.u64(4 + 8 * g)), b.f32(0)}; }
};

}  // namespace kernel_grid::gguf
