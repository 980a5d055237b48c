// Order and comparisons for the three value types, on whole 32-bit words and 16-byte vectors.
//
// A value's rank is an unsigned integer that falls as the value rises: NaN has rank 0, then come +inf, the positive
// numbers, the one rank of both zeros, the negative numbers and -inf.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "kernels/runtime/device/float16.h"
#include "kernels/shared/select/ptx.cuh"

namespace kernel_grid::select {

// What a kernel may ask of a value type. A word is 32 bits of one or two values, and a vector is four words.
template <class F>
concept ValueFormat = requires(uint4 vector, uint32_t bits, uint32_t rank, uint32_t bar) {
  requires sizeof(typename F::Bits) * F::kPerVector == sizeof(uint4);
  requires F::kBestRank < F::kWorstRank;
  { F::rank(bits) } -> std::same_as<uint32_t>;
  { F::bits_of(rank) } -> std::same_as<uint32_t>;
  { F::word_of(rank) } -> std::same_as<uint32_t>;
  { F::greatest(vector) } -> std::same_as<uint32_t>;
  { F::any_above(vector, bar) } -> std::same_as<bool>;
  { F::template mask_above<false>(vector, bar) } -> std::same_as<uint32_t>;
  { F::mask_above_or_nan(vector, bar) } -> std::same_as<uint32_t>;
};

template <class BitsType, int kMantissa>
struct Encoding {
  using Bits = BitsType;
  static constexpr int kMantissaBits = kMantissa;
  static constexpr int kPerVector = 16 / sizeof(Bits);
  static constexpr uint32_t kSign = 1u << (8 * sizeof(Bits) - 1);
  static constexpr uint32_t kBestRank = (1u << kMantissa) - 1;               // of +inf
  static constexpr uint32_t kWorstRank = (kSign | (kSign - 1)) - kBestRank;  // of -inf, whose bits it equals
  static constexpr Bits kMinusInfinity = kWorstRank;

  // The bits after the leading 16.
  static constexpr int kTrailingBits = 8 * sizeof(Bits) - 16;

  // The bits of the value that has this rank.
  static __device__ __forceinline__ uint32_t bits_of(uint32_t rank) { return rank & kSign ? rank : rank ^ (kSign - 1); }

  // The next rank that some value has, past the one that -0 leaves unused. After -inf comes a NaN.
  static __device__ __forceinline__ uint32_t next_rank(uint32_t rank) { return rank + (rank + 1 == kSign ? 2 : 1); }
};

// The ranks of two 16-bit values, neither of which is -0 or a NaN with a bit clear after its sign.
__device__ __forceinline__ uint32_t ranks_of_plain_halves(uint32_t halves) {
  return halves ^ (~ptx::spread_signs(halves) & 0x7FFF7FFFu);
}

template <class PairType, int kMantissa>
struct HalfFormat : Encoding<uint16_t, kMantissa> {
  using Pair = PairType;

  // A word with the value of this rank in both halves, to compare against.
  static __device__ __forceinline__ uint32_t word_of(uint32_t rank) { return HalfFormat::bits_of(rank) * 0x10001u; }

  // The ranks of both halves. Adding +0 turns -0 into +0, and every NaN into the one with all other bits set.
  static __device__ __forceinline__ uint32_t ranks(uint32_t word) {
    return ranks_of_plain_halves(as_word(__hadd2_rn(as_pair(word), as_pair(0))));
  }

  // The leading 16 bits of each element's rank, two a word.
  static __device__ __forceinline__ void leading_ranks(uint4 v, uint32_t (&pairs)[4]) {
    pairs[0] = ranks(v.x), pairs[1] = ranks(v.y), pairs[2] = ranks(v.z), pairs[3] = ranks(v.w);
  }

  static __device__ __forceinline__ uint32_t rank(uint32_t bits) { return ranks(bits) & 0xFFFF; }

  // The bits of the greatest element, or of a NaN if there is one.
  static __device__ __forceinline__ uint32_t greatest(uint4 vector) {
    const Pair pair = greatest_pair(vector);
    return __byte_perm(as_word(__hmax2_nan(pair, __lowhigh2highlow(pair))), 0, 0x4410);
  }

  // Also true if an element or the bar is NaN.
  static __device__ __forceinline__ bool any_above(uint4 vector, uint32_t bar) {
    return __hgtu2_mask(greatest_pair(vector), as_pair(bar)) != 0;
  }

  // Bit i says whether element i is above the bar.
  template <bool kOrEqual>
  static __device__ __forceinline__ uint32_t mask_above(uint4 vector, uint32_t bar) {
    return mask_where(vector, [&](Pair pair) {
      return kOrEqual ? __hge2_mask(pair, as_pair(bar)) : __hgt2_mask(pair, as_pair(bar));
    });
  }

  // Bit i says whether element i is above the bar, or either of them is NaN.
  static __device__ __forceinline__ uint32_t mask_above_or_nan(uint4 vector, uint32_t bar) {
    return mask_where(vector, [&](Pair pair) { return __hgtu2_mask(pair, as_pair(bar)); });
  }

  static __device__ __forceinline__ Pair as_pair(uint32_t word) {
    Pair pair;
    memcpy(static_cast<void*>(&pair), &word, sizeof(word));
    return pair;
  }

  static __device__ __forceinline__ uint32_t as_word(Pair pair) {
    uint32_t word;
    memcpy(&word, &pair, sizeof(word));
    return word;
  }

  static __device__ __forceinline__ Pair greatest_pair(uint4 v) {
    return __hmax2_nan(__hmax2_nan(as_pair(v.x), as_pair(v.y)), __hmax2_nan(as_pair(v.z), as_pair(v.w)));
  }

 private:
  template <class Test>
  static __device__ __forceinline__ uint32_t mask_where(uint4 vector, Test test) {
    const auto compare = [&](uint32_t word) -> int { return test(as_pair(word)); };
    // A half that passes is -1, so a dot product with the bytes -1, -2, -4 ... -128 gathers the bits.
    constexpr int kLow = static_cast<int>(0xF8FCFEFF), kHigh = static_cast<int>(0x80C0E0F0);
    const int low = __dp2a_hi(compare(vector.y), kLow, __dp2a_lo(compare(vector.x), kLow, 0));
    return __dp2a_hi(compare(vector.w), kHigh, __dp2a_lo(compare(vector.z), kHigh, low));
  }
};

// The same operations, with one element a word.
struct FloatFormat : Encoding<uint32_t, 23> {
  static __device__ __forceinline__ uint32_t word_of(uint32_t rank) { return bits_of(rank); }

  static __device__ __forceinline__ uint32_t rank(uint32_t bits) {
    return plain(bits) ^ (~(plain(bits) >> 31) & 0x7FFFFFFF);
  }

  static __device__ __forceinline__ void leading_ranks(uint4 v, uint32_t (&pairs)[2]) {
    pairs[0] = ranks_of_plain_halves(__byte_perm(plain(v.x), plain(v.y), 0x7632));
    pairs[1] = ranks_of_plain_halves(__byte_perm(plain(v.z), plain(v.w), 0x7632));
  }

  static __device__ __forceinline__ uint32_t greatest(uint4 v) {
    return __float_as_uint(ptx::max_or_nan(ptx::max_or_nan(__uint_as_float(v.x), __uint_as_float(v.y)),
                                           ptx::max_or_nan(__uint_as_float(v.z), __uint_as_float(v.w))));
  }

  static __device__ __forceinline__ bool any_above(uint4 vector, uint32_t bar) {
    return !(__uint_as_float(greatest(vector)) <= __uint_as_float(bar));
  }

  template <bool kOrEqual>
  static __device__ __forceinline__ uint32_t mask_above(uint4 vector, uint32_t bar) {
    const auto compare = [&](uint32_t word, uint32_t bit) {
      const float value = __uint_as_float(word), limit = __uint_as_float(bar);
      return (kOrEqual ? value >= limit : value > limit) ? bit : 0;
    };
    return compare(vector.x, 1) | compare(vector.y, 2) | compare(vector.z, 4) | compare(vector.w, 8);
  }

  // The integer pipe is the busier one, so multiply-adds gather the bits. In a sum with 2^23, the low bits of the
  // mantissa hold the rest of the sum as an integer.
  static __device__ __forceinline__ uint32_t mask_above_or_nan(uint4 vector, uint32_t bar) {
    const auto add = [&](uint32_t word, float bit, float sum) {
      return fmaf(ptx::one_if_above_or_nan(__uint_as_float(word), __uint_as_float(bar)), bit, sum);
    };
    const float sum = add(vector.w, 8, add(vector.z, 4, add(vector.y, 2, add(vector.x, 1, 0x1p23f))));
    return __float_as_uint(sum) - __float_as_uint(0x1p23f);
  }

 private:
  static __device__ __forceinline__ int plain(uint32_t bits) {
    return __float_as_int(__fadd_rn(__uint_as_float(bits), 0.0f));
  }
};

// The format of float, BFloat16 or Float16.
template <class Element>
  requires std::same_as<Element, float> || std::same_as<Element, BFloat16> || std::same_as<Element, Float16>
using Format = std::conditional_t<
    std::same_as<Element, float>, FloatFormat,
    std::conditional_t<std::same_as<Element, BFloat16>, HalfFormat<__nv_bfloat162, 7>, HalfFormat<__half2, 10>>>;

}  // namespace kernel_grid::select
