// Bit fields, and arithmetic on the eight codes of an octet at once.
#pragma once

#include <cstdint>

#include "kernels/shared/gguf_formats/block.h"

namespace kernel_grid::gguf {

// Signed codes are stored plus this, which makes them unsigned.
inline constexpr int kSignedZero = 128;

// The `count` bits of `word` that start at bit `first`.
KERNEL_GRID_HOST_DEVICE constexpr int bits(uint32_t word, int first, int count) {
  return word >> first & ((1u << count) - 1);
}

KERNEL_GRID_HOST_DEVICE constexpr Codes each(uint8_t byte) { return byte * Codes{0x0101010101010101}; }

// bits() of each byte.
KERNEL_GRID_HOST_DEVICE constexpr Codes bits_of_each(Codes bytes, int first, int count) {
  return bytes >> first & each((1u << count) - 1);
}

// Two's complement bytes as codes around kSignedZero.
KERNEL_GRID_HOST_DEVICE constexpr Codes from_signed(Codes bytes) { return bytes ^ each(kSignedZero); }

KERNEL_GRID_HOST_DEVICE constexpr Codes join(uint32_t low, uint32_t high) { return low | Codes{high} << 32; }

// Code l is bit l of `byte`.
KERNEL_GRID_HOST_DEVICE constexpr Codes spread_bits(uint32_t byte) {
  // Copies of a nibble seven bits apart do not overlap, and put its bit l at bit 8l.
  constexpr uint32_t kCopies = 1 | 1 << 7 | 1 << 14 | 1 << 21;
  return join(bits(byte, 0, 4) * kCopies, bits(byte, 4, 4) * kCopies) & each(1);
}

// Octet g of 32 four-bit codes in 16 bytes: first all the low nibbles, then the high ones.
template <class Bytes>
KERNEL_GRID_HOST_DEVICE Codes four_bit_codes(Bytes b, int offset, int g) {
  return bits_of_each(b.u64(offset + 8 * (g % 2)), 4 * (g / 2), 4);
}

// Octet g of 256 two-bit codes in two runs of 32 bytes, each read in four passes from bit 0 up.
template <class Bytes>
KERNEL_GRID_HOST_DEVICE Codes two_bit_codes(Bytes b, int offset, int g) {
  return bits_of_each(b.u64(offset + 32 * (g / 16) + 8 * (g % 4)), 2 * (g / 4 % 4), 2);
}

// Octet g of 256 one-bit codes in 32 bytes, read in eight passes from bit 0 up.
template <class Bytes>
KERNEL_GRID_HOST_DEVICE Codes one_bit_codes(Bytes b, int offset, int g) {
  return bits_of_each(b.u64(offset + 8 * (g % 4)), g / 4, 1);
}

// Sixteen signed values, for the formats whose four-bit codes are not evenly spaced.
template <int... Values>
struct Levels {
  static_assert(sizeof...(Values) == 16, "a four-bit code selects one of 16 levels");

  KERNEL_GRID_HOST_DEVICE static constexpr int value(int code) {
    constexpr int values[] = {Values...};
    return values[code];
  }

  // The level of each four-bit code, around kSignedZero.
  KERNEL_GRID_HOST_DEVICE static Codes look_up(Codes codes) {
#ifdef __CUDA_ARCH__
    return join(look_up_four(codes), look_up_four(codes >> 32));
#else
    static constexpr uint8_t table[] = {Values + kSignedZero...};
    const auto level = [codes](int l) { return Codes{table[codes >> 8 * l & 0xff]} << 8 * l; };
    return level(0) | level(1) | level(2) | level(3) | level(4) | level(5) | level(6) | level(7);
#endif
  }

#ifdef __CUDACC__
 private:
  template <int Index>
  static constexpr uint32_t word =
      uint32_t{value(4 * Index) + kSignedZero} | uint32_t{value(4 * Index + 1) + kSignedZero} << 8 |
      uint32_t{value(4 * Index + 2) + kSignedZero} << 16 | uint32_t{value(4 * Index + 3) + kSignedZero} << 24;

  // A byte permutation is four look-ups in a table of eight. Do both halves; bit 3 picks one.
  __device__ static uint32_t look_up_four(uint32_t codes) {
    const uint32_t nibbles = __byte_perm(codes | codes >> 4, 0, 0x0020);
    const uint32_t low = __byte_perm(word<0>, word<1>, nibbles & 0x7777);
    const uint32_t high = __byte_perm(word<2>, word<3>, nibbles & 0x7777);
    return __byte_perm(low, high, 0x3210 | (nibbles >> 1 & 0x4444));
  }
#endif
};

}  // namespace kernel_grid::gguf
