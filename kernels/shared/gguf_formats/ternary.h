// Formats whose elements are -1, 0 or 1 times the block's scale.
#pragma once

#include "kernels/shared/gguf_formats/codes.h"

namespace kernel_grid::gguf {

// 32, 16 and 4 bytes of 5, 5 and 4 base-3 digits each | f16 scale
//
// Each run of bytes is read in one pass per digit. A byte is a fraction in [0, 1), so multiplying
// by 3 moves its next digit out at the top.
struct TQ1_0 : BlockFormat<34, 256, 54, 1> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const bool in_last_run = g >= 30;
    const int offset = g < 20 ? 8 * (g % 4) : in_last_run ? 48 : 32 + 8 * (g % 2);
    const int pass = g < 20 ? g / 4 : in_last_run ? 2 * (g - 30) : g / 2 - 10;
    // The last run is only four bytes wide, so there an octet spans two passes.
    return {join(digits(b.u32(offset), pass), digits(b.u32(in_last_run ? offset : offset + 4), pass + in_last_run)),
            b.f16(52)};
  }

 private:
  // Digit `pass` of four bytes. Even and odd bytes go apart, to have 16 bits for their products.
  KERNEL_GRID_HOST_DEVICE static uint32_t digits(uint32_t bytes, int pass) {
    constexpr uint32_t kEven = 0x00ff00ff;
    constexpr Codes kPowersOfThree = join(1 | 3 << 8 | 9 << 16 | 27 << 24, 81);
    const uint32_t power = kPowersOfThree >> 8 * pass & 0xff;
    const uint32_t even = ((bytes & kEven) * power & kEven) * 3;
    const uint32_t odd = ((bytes >> 8 & kEven) * power & kEven) * 3;
    return (even >> 8 & kEven) | (odd & ~kEven);
  }
};

// 64 bytes of 2-bit codes | f16 scale
struct TQ2_0 : BlockFormat<35, 256, 66, 1> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) { return {two_bit_codes(b, 0, g), b.f16(64)}; }
};

}  // namespace kernel_grid::gguf
