// Bit fields, and arithmetic on the eight codes of an octet at once.
#pragma once

#include <cstdint>

#include "kernels/shared/gguf_formats/block.h"

namespace kernel_grid::gguf {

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

namespace detail {

KERNEL_GRID_HOST_DEVICE constexpr Codes spread_by_product(uint32_t byte) {
  // Copies of a nibble seven bits apart do not overlap, and put its bit l at bit 8l.
  constexpr uint32_t kCopies = 1 | 1 << 7 | 1 << 14 | 1 << 21;
  return join(bits(byte, 0, 4) * kCopies, bits(byte, 4, 4) * kCopies) & each(1);
}

struct SpreadTable {
  Codes entries[256];
  constexpr SpreadTable() : entries() {
    for (int byte = 0; byte < 256; ++byte) entries[byte] = spread_by_product(byte);
  }
};

}  // namespace detail

// Code l is bit l of `byte`. On the CPU one load is cheaper than the arithmetic.
KERNEL_GRID_HOST_DEVICE Codes spread_bits(uint32_t byte) {
#ifdef __CUDA_ARCH__
  return detail::spread_by_product(byte);
#else
  static constexpr detail::SpreadTable table;
  return table.entries[byte];
#endif
}

// Octet g of 32 four-bit codes in 16 bytes: first all the low nibbles, then the high ones.
KERNEL_GRID_HOST_DEVICE Codes four_bit_codes(auto b, int offset, auto g) {
  return bits_of_each(b.u64(offset + 8 * (g % 2)), 4 * (g / 2), 4);
}

// bits_of_each(), moved up to bit `place` of each byte.
KERNEL_GRID_HOST_DEVICE Codes move_bits_of_each(Codes bytes, int first, int count, int place) {
#ifdef __CUDA_ARCH__
  // One rotation does both shifts, whichever is the larger.
  const auto rotate = [&](uint32_t word) { return __funnelshift_r(word, word, first - place); };
  return join(rotate(bytes), rotate(bytes >> 32)) & each(((1u << count) - 1) << place);
#else
  return bits_of_each(bytes, first, count) << place;
#endif
}

// Octet g of 256 two-bit codes in two runs of 32 bytes, each read in four passes from bit 0 up.
KERNEL_GRID_HOST_DEVICE Codes two_bit_codes(auto b, int offset, auto g, int place = 0) {
  return move_bits_of_each(b.u64(offset + 32 * (g / 16) + 8 * (g % 4)), 2 * (g / 4 % 4), 2, place);
}

// Octet g of 256 one-bit codes in 32 bytes, read in eight passes from bit 0 up.
KERNEL_GRID_HOST_DEVICE Codes one_bit_codes(auto b, int offset, auto g, int place) {
  return move_bits_of_each(b.u64(offset + 8 * (g % 4)), g / 4, 1, place);
}

#ifdef __CUDACC__
// Unlike __byte_perm, this spends no instruction on clearing bit 3 of each selector.
__device__ __forceinline__ uint32_t permute_bytes(uint32_t low, uint32_t high, uint32_t selectors) {
  uint32_t bytes;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(bytes) : "r"(low), "r"(high), "r"(selectors));
  return bytes;
}

// An instruction holds only one constant, and ptxas loads a second anew for every use. This hides that it is one, in
// kernels whose blocks have one dimension.
__device__ __forceinline__ uint32_t in_register(uint32_t constant) { return constant + threadIdx.z; }
#endif

// Sixteen signed values, for the formats whose four-bit codes are not evenly spaced. The first eight have one sign,
// and the others have the other.
template <int ZeroCode, int... Values>
struct Levels {
  static_assert(sizeof...(Values) == 16, "a four-bit code selects one of 16 levels");
  static constexpr int zero_code = ZeroCode;

  KERNEL_GRID_HOST_DEVICE static constexpr int value(int code) {
    constexpr int values[] = {Values...};
    return values[code];
  }

  // The levels, around ZeroCode, of the low (`nibble` 0) or high (1) nibbles of eight bytes.
  KERNEL_GRID_HOST_DEVICE static SpreadOctet look_up(uint64_t bytes, int nibble, float scale) {
#ifdef __CUDA_ARCH__
    // All nibbles are looked up, so that a thread which needs both the low and the high ones shares the work.
    const uint32_t low = bytes, high = bytes >> 32, low_flipped = low ^ 0x88888888, high_flipped = high ^ 0x88888888;
    const uint32_t a = look_up_four(low, low_flipped), b = look_up_four(low >> 16, low_flipped >> 16);
    const uint32_t c = look_up_four(high, high_flipped), d = look_up_four(high >> 16, high_flipped >> 16);
    const uint32_t every_other = 0x6420 + 0x1111 * nibble;
    return {{join(permute_bytes(a, b, every_other), permute_bytes(c, d, every_other)), scale}, {a, b, c, d}, nibble};
#else
    static constexpr uint8_t table[] = {Values + ZeroCode...};
    const Codes codes = bits_of_each(bytes, 4 * nibble, 4);
    const auto level = [codes](int l) { return Codes{table[codes >> 8 * l & 0xff]} << 8 * l; };
    return {{level(0) | level(1) | level(2) | level(3) | level(4) | level(5) | level(6) | level(7), scale}, {}, 0};
#endif
  }

  // Octet g of 32 codes in 16 bytes: first all the low nibbles, then the high ones.
  KERNEL_GRID_HOST_DEVICE static SpreadOctet look_up(auto b, int offset, auto g, float scale) {
    return look_up(b.u64(offset + 8 * (g % 2)), g / 2, scale);
  }

#ifdef __CUDACC__
 private:
  // The magnitudes of four levels.
  template <int Index>
  static constexpr uint32_t word = [] {
    uint32_t bytes = 0;
    for (int i = 0; i < 4; ++i) {
      const int level = value(4 * Index + i);
      bytes |= (level < 0 ? -level : level) << 8 * i;
    }
    return bytes;
  }();

  // A byte permutation is four look-ups in a table of eight. Where bit 3 of a selector is set it gives the sign of the
  // byte instead, which here is zero. So each half of the table answers only for its own codes.
  // `codes` has four nibbles, and `flipped` has the same with their top bits inverted.
  __device__ static uint32_t look_up_four(uint32_t codes, uint32_t flipped) {
    const uint32_t first = permute_bytes(in_register(word<0>), word<1>, codes);
    const uint32_t second = permute_bytes(in_register(word<2>), word<3>, flipped);
    return uint32_t(each(ZeroCode)) + (value(1) < 0 ? second - first : first - second);
  }
#endif
};

}  // namespace kernel_grid::gguf
