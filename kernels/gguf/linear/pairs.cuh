// Weights as the pairs of 16-bit floats that tensor cores take.
//
// A code becomes a float by being set under a fixed high byte. From there on the arithmetic is done two elements at a
// time. Only the scale and the result are rounded; every other step is exact.
#pragma once

#include "kernels/gguf/linear/strip.cuh"
#include "kernels/shared/gguf_formats/codes.h"

namespace kernel_grid::gguf {

inline constexpr int kOctetPairs = kOctetElements / 2;
inline constexpr uint32_t kMinusZeros = 0x80008000;  // the addend that changes no float
inline constexpr double kSubnormalUnits = 0x1p133;   // how many of the least bfloat16 make one

// a * b + c
template <class Element>
__device__ __forceinline__ uint32_t fma_pair(uint32_t a, uint32_t b, uint32_t c) {
  uint32_t result;
  if constexpr (std::is_same_v<Element, Float16>) {
    asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  } else {
    asm("fma.rn.bf16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  }
  return result;
}

// A normal number that Element holds exactly, in both halves of a word.
template <class Element>
consteval uint32_t constant_pair(float value) {
  const uint32_t bits = std::bit_cast<uint32_t>(value);
  constexpr uint32_t kExponentGap = (127 - 15) << 23;
  const uint32_t half = std::is_same_v<Element, BFloat16>
                            ? bits >> 16
                            : (bits >> 16 & 0x8000) | ((bits & 0x7fffffff) - kExponentGap) >> 13;
  return half | half << 16;
}

template <class Element>
__device__ __forceinline__ uint32_t both(float value) {
  return round_pair<Element>(value, value);
}

// Codes 2i and 2i + 1, each under the high byte of `bases`.
__device__ __forceinline__ uint32_t code_pair(const Octet& octet, int i, uint32_t bases) {
  return permute_bytes(octet.codes >> 32 * (i / 2), bases, i % 2 ? 0x5352 : 0x5150);
}

__device__ __forceinline__ uint32_t code_pair(const SpreadOctet& octet, int i, uint32_t bases) {
  return permute_bytes(octet.words[i], bases, 0x5250 + 0x0101 * octet.first_byte);
}

// Magnitudes 2i and 2i + 1, each under its sign.
__device__ __forceinline__ uint32_t signed_pair(const SignedOctet& octet, int i) {
  return permute_bytes(octet.magnitudes >> 32 * (i / 2), octet.signs >> 32 * (i / 2), i % 2 ? 0x7362 : 0x5140);
}

// The kind of octet that a format decodes to.
template <Format F>
using OctetOf = decltype(F::decode(typename F::Bytes{}, 0));

// An octet that is ready for the last step, and takes fewer registers than its pairs. This is the general way:
// weight = scale * (code - zero) + offset, in two instructions for each pair.
template <Format F, class Element>
class PairSource {
  // From 1024 on, the float16 numbers are the integers. From 128 on the bfloat16 numbers are too, but only for seven
  // bits, so signed bytes are read as subnormals (see below).
  static constexpr bool kIsFloat16 = std::is_same_v<Element, Float16>;
  static constexpr bool kIsSubnormal = !kIsFloat16 && F::zero_code == kSignedZero;
  static constexpr float kBase = kIsFloat16 ? 1024 : kIsSubnormal ? 0 : 128;
  // A power of two that moves from the codes to the scale. A scale is far smaller than its weights, and would lose bits
  // as a subnormal float16. And no bfloat16 is large enough to turn a subnormal code into an integer.
  static constexpr float kBoost = (kIsFloat16 || kIsSubnormal) && F::zero_code > 1 ? F::zero_code / 2 : 1;
  static constexpr uint32_t kBases = kIsSubnormal ? 0 : constant_pair<Element>(kBase);
  static constexpr uint32_t kStep = constant_pair<Element>((kIsSubnormal ? kSubnormalUnits : 1) / kBoost);
  static constexpr uint32_t kZeroShift = constant_pair<Element>(-(kBase + F::zero_code) / kBoost);

 public:
  // What the sums of these pairs must be multiplied by.
  static constexpr float kUnit = 1;

  __device__ __forceinline__ void decode(const Run<F>& run, int index) {
    const Octet& octet = octet_ = run.octet(index);
    scale_ = both<Element>(octet.scale * kBoost);
    if constexpr (F::has_offset) {
      // Were two rounded terms to cancel, their errors would be large beside the weight. So codes are counted from the
      // one whose weight is nearest zero, which leaves a small offset.
      static_assert(F::zero_code == 0, "the pivot takes the place of the zero code");
      constexpr float kLastCode = kSignedZero - 1, kRounder = 0x1p23f;
      float inverse;
      asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(octet.scale * kLastCode));
      const float pivot = fmaf(__saturatef(-octet.offset * inverse), kLastCode, kRounder);
      shift_ = __byte_perm(__float_as_uint(pivot), kZeroShift, 0x5050);
      offset_ = both<Element>(fmaf(pivot - kRounder, octet.scale, octet.offset));
    }
  }

  __device__ __forceinline__ uint32_t pair(int i) const {
    const uint32_t biased = code_pair(octet_, i, kIsSubnormal ? 0 : in_register(kBases));
    return fma_pair<Element>(fma_pair<Element>(biased, kStep, shift_), scale_, offset_);
  }

 private:
  OctetOf<F> octet_;
  uint32_t scale_;
  uint32_t shift_ = kZeroShift;
  uint32_t offset_ = kMinusZeros;
};

// One instruction for each pair. Under a high byte of zero, a code is the bfloat16 code * 2^-133. The zero code is a
// power of two, so its product with the rounded scale is exact and nothing cancels. The factor 2^133 does not fit the
// scale, so the weights come out kUnit times too small, which float32 sums have the range for.
template <Format F>
  requires(!F::is_plain && !F::has_offset && !F::has_wide_scale)
class PairSource<F, BFloat16> {
  static_assert(std::has_single_bit(unsigned{F::zero_code}), "see the comment above");

 public:
  static constexpr float kUnit = 0x1p30f;  // leaves room for scales up to 2^25

  __device__ __forceinline__ void decode(const Run<F>& run, int index) {
    constexpr float kToScale = kSubnormalUnits / kUnit;
    constexpr uint32_t kMinusZeroCodes = kMinusZeros | F::zero_code | F::zero_code << 16;
    const Octet& octet = octet_ = run.octet(index);
    scale_ = both<BFloat16>(octet.scale * kToScale);
    shift_ = fma_pair<BFloat16>(scale_, kMinusZeroCodes, kMinusZeros);
  }

  __device__ __forceinline__ uint32_t pair(int i) const {
    if constexpr (std::is_same_v<OctetOf<F>, SignedOctet>) {
      return fma_pair<BFloat16>(signed_pair(octet_, i), scale_, kMinusZeros);
    } else {
      return fma_pair<BFloat16>(code_pair(octet_, i, 0), scale_, shift_);
    }
  }

 private:
  OctetOf<F> octet_;
  uint32_t scale_;
  uint32_t shift_;
};

template <Format F, class Element>
  requires(F::is_plain)
class PairSource<F, Element> {
 public:
  static constexpr float kUnit = 1;

  __device__ __forceinline__ void decode(const Run<F>& run, int index) { values_ = run.floats(index); }
  __device__ __forceinline__ uint32_t pair(int i) const {
    return round_pair<Element>(values_[2 * i], values_[2 * i + 1]);
  }

 private:
  Packet<float, kOctetElements> values_;
};

// What sums of F's weights must be multiplied by.
template <Format F, class Element>
inline constexpr float kSumUnit = PairSource<F, Element>::kUnit;

template <Format F>
inline constexpr float kSumUnit<F, float> = 1;

// The left operands of the two products of depth 16 that take one octet of each of a lane's rows.
struct Fragments {
  uint32_t words[2][4];
};

// Four adjacent octets of each of a lane's rows. They are decoded together because they share scales and bytes.
template <Format F, class Element>
class OctetBatch {
 public:
  static constexpr int kOctets = 4;

  __device__ __forceinline__ OctetBatch(const Run<F> (&runs)[2], int first) {
#pragma unroll
    for (int i = 0; i < 2 * kOctets; ++i) sources_[i / 2][i % 2].decode(runs[i % 2], first + i / 2);
  }

  __device__ __forceinline__ Fragments fragments(int octet) const {
    Fragments fragments;
#pragma unroll
    for (int i = 0; i < 2 * kOctetPairs; ++i) fragments.words[i / 4][i % 4] = sources_[octet][i % 2].pair(i / 2);
    return fragments;
  }

 private:
  PairSource<F, Element> sources_[kOctets][2];
};

}  // namespace kernel_grid::gguf
