#include "kernels/gguf/cpu/block_dot.h"

#ifdef __x86_64__
#include "kernels/gguf/cpu/avx2.h"
#include "kernels/shared/gguf_formats/all.h"
#endif

namespace kernel_grid::gguf {

#ifdef __x86_64__
namespace {

template <OctetFormat F>
TARGET_AVX2 __attribute__((flatten)) float dot_any(const uint8_t* block, int count, const float* x) {
  __m256 sums[kChains] = {};
  for (; count > 0; count -= F::block_elements, block += F::block_bytes) {
    prefetch_ahead<F>(block);
#pragma GCC unroll 32
    for (int g = 0; g < F::block_elements / kOctetElements; ++g, x += kOctetElements) {
      const Octet octet = F::decode(FastBlock{{{block}}}, g);
      const __m256i codes = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(octet.codes));
      const __m256 centered = _mm256_cvtepi32_ps(_mm256_sub_epi32(codes, _mm256_set1_epi32(F::zero_code)));
      const __m256 scale = _mm256_set1_ps(octet.scale);
      const __m256 weights = F::has_offset ? _mm256_fmadd_ps(centered, scale, _mm256_set1_ps(octet.offset))
                                           : _mm256_mul_ps(centered, scale);
      sums[g % kChains] = _mm256_fmadd_ps(weights, _mm256_loadu_ps(x), sums[g % kChains]);
    }
  }
  return total(_mm256_add_ps(_mm256_add_ps(sums[0], sums[1]), _mm256_add_ps(sums[2], sums[3])));
}

// The commonest formats with 32 elements and one float16 scale are unpacked a whole block at a time. Each overload of
// signed_codes returns where the block's codes lie as signed bytes, which may be in `buffer`.

TARGET_AVX2 __m256i nibbles_at(const uint8_t* bytes) {
  const __m256i twice = _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)));
  return _mm256_and_si256(_mm256_srlv_epi64(twice, _mm256_set_epi64x(4, 4, 0, 0)), _mm256_set1_epi8(15));
}

// Reading the bytes back from memory is cheaper than the shuffles that the compiler would put in its place.
TARGET_AVX2 const void* stored(__m256i& buffer, __m256i codes) {
  buffer = codes;
  asm("" : "+m"(buffer));
  return &buffer;
}

TARGET_AVX2 const void* signed_codes(Q8_0, const uint8_t* block, __m256i&) { return block + 2; }

TARGET_AVX2 const void* signed_codes(Q4_0, const uint8_t* block, __m256i& buffer) {
  return stored(buffer, _mm256_sub_epi8(nibbles_at(block + 2), _mm256_set1_epi8(Q4_0::zero_code)));
}

TARGET_AVX2 const void* signed_codes(Q5_0, const uint8_t* block, __m256i& buffer) {
  // Byte i gets the byte that holds fifth bit i, and then only that bit. Where it is clear, the code is 16 lower.
  const __m256i owners = _mm256_set_epi64x(each(3), each(2), each(1), 0), bit = _mm256_set1_epi64x(0x8040201008040201);
  const __m256i fifths =
      _mm256_and_si256(_mm256_shuffle_epi8(_mm256_set1_epi32(FastBlock{{{block}}}.u32(2)), owners), bit);
  const __m256i negative = _mm256_cmpeq_epi8(fifths, _mm256_setzero_si256());
  return stored(buffer, _mm256_or_si256(nibbles_at(block + 6), _mm256_and_si256(negative, _mm256_set1_epi8(-16))));
}

template <OctetFormat F>
TARGET_AVX2 __attribute__((flatten)) float dot_by_blocks(const uint8_t* block, int count, const float* x) {
  __m256 sums = _mm256_setzero_ps();
  for (; count > 0; count -= F::block_elements, block += F::block_bytes) {
    prefetch_ahead<F>(block);
    __m256i buffer;
    const auto* codes = static_cast<const uint8_t*>(signed_codes(F{}, block, buffer));
    __m256 unscaled;
#pragma GCC unroll 4
    for (int i = 0; i < F::block_elements; i += kOctetElements, x += kOctetElements) {
      const __m128i octet = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(codes + i));
      const __m256 centered = _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(octet)), values = _mm256_loadu_ps(x);
      unscaled = i == 0 ? _mm256_mul_ps(centered, values) : _mm256_fmadd_ps(centered, values, unscaled);
    }
    sums = _mm256_fmadd_ps(unscaled, _mm256_cvtph_ps(_mm_set1_epi16(FastBlock{{{block}}}.u16(0))), sums);
  }
  return total(sums);
}

}  // namespace
#endif

BlockDot find_avx2_dot([[maybe_unused]] int qtype_id) {
  BlockDot found = nullptr;
#ifdef __x86_64__
  for_each_format([&]<Format F>(F format, const char*) {
    if (F::id != qtype_id) return;
    if constexpr (requires(__m256i buffer) { signed_codes(format, nullptr, buffer); }) {
      found = dot_by_blocks<F>;
    } else if constexpr (!F::is_plain) {
      found = dot_any<F>;
    }
  });
#endif
  return found;
}

}  // namespace kernel_grid::gguf
