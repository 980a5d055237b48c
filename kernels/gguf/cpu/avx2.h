// What the dot products for AVX2 and AVX-512 share. Include it only on x86-64.
#pragma once

// GCC 12 warns of the values that its own AVX-512 header leaves undefined.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include "kernels/shared/gguf_formats/format.h"

#define TARGET_AVX2 __attribute__((target("avx2,fma,f16c")))

namespace kernel_grid::gguf {

// Sums that grow side by side, since each addition takes four cycles.
inline constexpr int kChains = 4;

// A block whose float16 fields are widened by one instruction.
struct FastBlock : Block<PointerReader<1>> {
  TARGET_AVX2 float f16(int offset) const { return _cvtsh_ss(u16(offset)); }
};

// The hardware's own prefetcher stops at every page, which a row of a small model crosses in a few hundred cycles.
constexpr int kPrefetchBytes = 1024, kLineBytes = 64;

template <Format F>
TARGET_AVX2 void prefetch_ahead(const uint8_t* block) {
  for (int i = 0; i < F::block_bytes; i += kLineBytes) __builtin_prefetch(block + kPrefetchBytes + i);
}

TARGET_AVX2 inline float total(__m256 sums) {
  const __m128 four = _mm_add_ps(_mm256_castps256_ps128(sums), _mm256_extractf128_ps(sums, 1));
  const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
  return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

}  // namespace kernel_grid::gguf
