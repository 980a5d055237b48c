// A vector holds sixteen floats, which is also a whole table for four-bit codes. So one permutation turns sixteen codes
// into weights, and it ignores all but the low four bits of each.
#include "kernels/gguf/cpu/block_dot.h"

#ifdef __x86_64__
#include "kernels/gguf/cpu/avx2.h"
#include "kernels/shared/gguf_formats/all.h"
#endif

namespace kernel_grid::gguf {

#ifdef __x86_64__
namespace {

#define TARGET_AVX512 __attribute__((target("avx512f,avx512bw,avx2,fma,f16c")))

constexpr int kLanes = 16;

TARGET_AVX512 __m128i sixteen_bytes(const void* bytes) { return _mm_loadu_si128(static_cast<const __m128i*>(bytes)); }
TARGET_AVX512 __m512i widen(const uint8_t* bytes) { return _mm512_cvtepu8_epi32(sixteen_bytes(bytes)); }
TARGET_AVX512 __m512i high_nibbles(__m512i bytes) { return _mm512_srli_epi32(bytes, 4); }

TARGET_AVX512 __m512 signed_floats(const void* bytes) {
  return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(sixteen_bytes(bytes)));
}

// The float16 at that offset, in every lane.
TARGET_AVX512 __m512 scale_at(const uint8_t* block, int offset) {
  return _mm512_cvtph_ps(_mm256_set1_epi16(FastBlock{{{block}}}.u16(offset)));
}

// The compiler would go through an integer register, which takes a turn of the port that permutes.
TARGET_AVX512 __mmask16 mask_at(const uint8_t* bytes) {
  __mmask16 mask;
  asm("kmovw %1, %0" : "=k"(mask) : "m"(*reinterpret_cast<const uint8_t (*)[sizeof mask]>(bytes)));
  return mask;
}

TARGET_AVX512 __m512 counting_from(float first) {
  return _mm512_setr_ps(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + first;
}

// Reading a value back from memory is cheaper than the shuffles that the compiler would put in its place.
template <class T>
TARGET_AVX512 void keep_in_memory(T& value) {
  asm("" : "+m"(value));
}

// Two chains of sums, which take turns.
struct Sums {
  __m512 older = {}, newer = {};

  TARGET_AVX512 void add(__m512 a, __m512 b) {
    const __m512 sum = _mm512_fmadd_ps(a, b, older);
    older = newer;
    newer = sum;
  }

  // For a block of 32 elements whose float16 scale comes first.
  TARGET_AVX512 void add_scaled(const uint8_t* block, __m512 low, __m512 high, const float* x) {
    add(_mm512_fmadd_ps(high, _mm512_loadu_ps(x + kLanes), low * _mm512_loadu_ps(x)), scale_at(block, 0));
  }
};

TARGET_AVX512 void add_block(Q8_0, const uint8_t* block, const float* x, Sums& sums) {
  sums.add_scaled(block, signed_floats(block + 2), signed_floats(block + 2 + kLanes), x);
}

TARGET_AVX512 void add_block(Q4_0, const uint8_t* block, const float* x, Sums& sums) {
  const __m512 levels = counting_from(-Q4_0::zero_code);
  const __m512i codes = widen(block + 2);
  sums.add_scaled(block, _mm512_permutexvar_ps(codes, levels), _mm512_permutexvar_ps(high_nibbles(codes), levels), x);
}

// The fifth bits serve as masks as they lie.
TARGET_AVX512 void add_block(Q5_0, const uint8_t* block, const float* x, Sums& sums) {
  const __m512 levels = counting_from(-Q5_0::zero_code), fifth = _mm512_set1_ps(16);
  const __m512i codes = widen(block + 6);
  const __m512 low = _mm512_permutexvar_ps(codes, levels), high = _mm512_permutexvar_ps(high_nibbles(codes), levels);
  sums.add_scaled(block, _mm512_mask_add_ps(low, mask_at(block + 2), low, fifth),
                  _mm512_mask_add_ps(high, mask_at(block + 4), high, fifth), x);
}

// Each group of 32 elements has a table of its own, with its scale and minimum applied.
template <class F>
  requires std::same_as<F, Q4_K> || std::same_as<F, Q5_K>
TARGET_AVX512 void add_block(F, const uint8_t* block, const float* x, Sums& sums) {
  constexpr int kGroups = 8, kGroupElements = 32, kFifthBits = 16, kNibbles = F::block_bytes - F::block_elements / 2;
  const detail::GroupScales packed(FastBlock{{{block}}});
  const __m128i bytes = _mm_setr_epi32(packed.early_scales, packed.late_scales, packed.early_mins, packed.late_mins);
  __m512 factors = _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(bytes & _mm_set1_epi8(63))) *
                   _mm512_mask_blend_ps(0xff00, scale_at(block, 0), scale_at(block, 2));
  keep_in_memory(factors);
#pragma GCC unroll 8
  for (int group = 0; group < kGroups; ++group) {
    const __m512 scale = _mm512_set1_ps(factors[group]), minimum = _mm512_set1_ps(factors[kGroups + group]);
    const __m512 levels = _mm512_fmsub_ps(counting_from(0), scale, minimum);
#pragma GCC unroll 2
    for (int i = 0; i < kGroupElements; i += kLanes, x += kLanes) {
      const __m512i nibbles = widen(block + kNibbles + group / 2 * kGroupElements + i);
      const __m512i codes = group % 2 ? high_nibbles(nibbles) : nibbles;
      __m512 weights = _mm512_permutexvar_ps(codes, levels);
      if constexpr (std::same_as<F, Q5_K>) {
        const __mmask16 fifth = _mm512_test_epi32_mask(widen(block + kFifthBits + i), _mm512_set1_epi32(1 << group));
        weights = _mm512_mask_permutexvar_ps(weights, fifth, codes, _mm512_fmsub_ps(counting_from(16), scale, minimum));
      }
      sums.add(weights, _mm512_loadu_ps(x));
    }
  }
}

// The codes are put together as bytes, 64 at a time.
TARGET_AVX512 void add_block(Q6_K, const uint8_t* block, const float* x, Sums& sums) {
  constexpr int kTopBits = 128, kScales = 192, kScale = 208;
  __m512i codes[Q6_K::block_elements / sizeof(__m512i)];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const __m512i low = _mm512_srli_epi64(_mm512_loadu_si512(block + 64 * (i / 2)), 4 * (i % 2));
    const __m512i twice =
        _mm512_broadcast_i64x4(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(block + kTopBits + 32 * (i / 2))));
    // The second 32 elements have the next two bits of the same bytes. The rotation brings both to bit 4.
    const int first = 4 * (i % 2) - 4, second = first + 2;
    const __m512i top =
        _mm512_rorv_epi64(twice, _mm512_setr_epi64(first, first, first, first, second, second, second, second));
    codes[i] = _mm512_sub_epi8((low & _mm512_set1_epi8(0x0f)) | (top & _mm512_set1_epi8(0x30)),
                               _mm512_set1_epi8(Q6_K::zero_code));
  }
  __m512 scales = signed_floats(block + kScales) * scale_at(block, kScale);
  keep_in_memory(codes);
  keep_in_memory(scales);
#pragma GCC unroll 16
  for (int group = 0; group < kLanes; ++group) {
    const __m512 centered = signed_floats(reinterpret_cast<const uint8_t*>(codes) + group * kLanes);
    sums.add(centered * scales[group], _mm512_loadu_ps(x + group * kLanes));
  }
}

template <OctetFormat F>
TARGET_AVX512 __attribute__((flatten)) float dot(const uint8_t* block, int count, const float* x) {
  Sums sums;
#pragma GCC unroll 2
  for (const float* const end = x + count; x < end; x += F::block_elements, block += F::block_bytes) {
    prefetch_ahead<F>(block);
    add_block(F{}, block, x, sums);
  }
  return _mm512_reduce_add_ps(sums.older + sums.newer);
}

}  // namespace
#endif

BlockDot find_avx512_dot([[maybe_unused]] int qtype_id) {
  BlockDot found = nullptr;
#ifdef __x86_64__
  for_each_format([&]<Format F>(F format, const char*) {
    if constexpr (requires(Sums sums) { add_block(format, nullptr, nullptr, sums); }) {
      if (F::id == qtype_id) found = dot<F>;
    }
  });
#endif
  return found;
}

}  // namespace kernel_grid::gguf
