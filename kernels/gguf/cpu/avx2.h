// What the AVX2 dot products share. Include it only on x86-64.
#pragma once

#include <immintrin.h>

#define TARGET_AVX2 __attribute__((target("avx2,fma,f16c")))

namespace kernel_grid::gguf {

// Sums that grow side by side, since each addition takes four cycles.
inline constexpr int kChains = 4;

TARGET_AVX2 inline float total(__m256 sums) {
  const __m128 four = _mm_add_ps(_mm256_castps256_ps128(sums), _mm256_extractf128_ps(sums, 1));
  const __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
  return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

}  // namespace kernel_grid::gguf
