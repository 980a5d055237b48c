#include "kernels/gguf/cpu/dot.h"

#include <numeric>

#ifdef __x86_64__
#include "kernels/gguf/cpu/avx2.h"
#endif

namespace kernel_grid::gguf {
namespace {

// The portable loops keep one sum for each element of an octet, which lets any compiler use its vector registers.
float total_of(const float (&sums)[kOctetElements]) { return std::accumulate(sums, sums + kOctetElements, 0.0f); }

float dot_portable(const float* weights, int count, const float* x) {
  float sums[kOctetElements] = {};
  for (; count >= kOctetElements; count -= kOctetElements, weights += kOctetElements, x += kOctetElements) {
    for (int l = 0; l < kOctetElements; ++l) sums[l] += weights[l] * x[l];
  }
  for (int l = 0; l < count; ++l) sums[l] += weights[l] * x[l];
  return total_of(sums);
}

#ifdef __x86_64__
// Each weight is loaded once for all Tokens.
template <int Tokens>
TARGET_AVX2 void add_dots_avx2(const float* weights, int count, const float* const* x, int64_t first, float* sums) {
  constexpr int kStep = 2 * kOctetElements;
  __m256 low[Tokens] = {}, high[Tokens] = {};
  int i = 0;
  for (; i + kStep <= count; i += kStep) {
    const __m256 low_weights = _mm256_loadu_ps(weights + i),
                 high_weights = _mm256_loadu_ps(weights + i + kOctetElements);
    for (int t = 0; t < Tokens; ++t) {
      low[t] = _mm256_fmadd_ps(low_weights, _mm256_loadu_ps(x[t] + first + i), low[t]);
      high[t] = _mm256_fmadd_ps(high_weights, _mm256_loadu_ps(x[t] + first + i + kOctetElements), high[t]);
    }
  }
  for (int t = 0; t < Tokens; ++t) {
    float sum = total(_mm256_add_ps(low[t], high[t]));
    for (int rest = i; rest < count; ++rest) sum += weights[rest] * x[t][first + rest];
    sums[t] += sum;
  }
}
#endif

}  // namespace

void add_dots(const float* weights, int count, const float* const* x, int64_t first, int tokens, float* sums,
              [[maybe_unused]] InstructionSet instructions) {
  int t = 0;
#ifdef __x86_64__
  if (instructions >= InstructionSet::kAvx2) {
    for (; t + kChains <= tokens; t += kChains) add_dots_avx2<kChains>(weights, count, x + t, first, sums + t);
    for (; t < tokens; ++t) add_dots_avx2<1>(weights, count, x + t, first, sums + t);
  }
#endif
  for (; t < tokens; ++t) sums[t] += dot_portable(weights, count, x[t] + first);
}

}  // namespace kernel_grid::gguf
