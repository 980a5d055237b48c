#include "kernels/gguf/cpu/floats.h"

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace kernel_grid::gguf {
namespace {

template <class Visit>
void with_float_type(DType dtype, Visit visit) {
  if (dtype == DType::kFloat32) return visit(float{});
  if (dtype == DType::kFloat16) return visit(Float16{});
  visit(BFloat16{});
}

template <class Out>
void expand_portable(const Octet* octets, int count, int zero_code, Out* __restrict out) {
  for (int i = 0; i < count; ++i, out += kOctetElements) {
    const Octet octet = octets[i];
    uint8_t codes[kOctetElements];
    std::memcpy(codes, &octet.codes, sizeof codes);
    for (int l = 0; l < kOctetElements; ++l) {
      out[l] = from_float<Out>(octet.scale * static_cast<float>(codes[l] - zero_code) + octet.offset);
    }
  }
}

template <class In, class Out>
void convert_portable(const uint8_t* in, int count, Out* __restrict out) {
  for (int i = 0; i < count; ++i) {
    In value;
    std::memcpy(&value, in + i * sizeof(In), sizeof(In));
    out[i] = from_float<Out>(to_float(value));
  }
}

#ifdef __x86_64__
#define TARGET_AVX2 __attribute__((target("avx2,f16c")))

TARGET_AVX2 __m128i load16(const uint8_t* in) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(in)); }
TARGET_AVX2 __m256 load(const uint8_t* in, float) { return _mm256_loadu_ps(reinterpret_cast<const float*>(in)); }
TARGET_AVX2 __m256 load(const uint8_t* in, Float16) { return _mm256_cvtph_ps(load16(in)); }
TARGET_AVX2 __m256 load(const uint8_t* in, BFloat16) {
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load16(in)), 16));
}

TARGET_AVX2 void store(float* out, __m256 values) { _mm256_storeu_ps(out, values); }
TARGET_AVX2 void store(Float16* out, __m256 values) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out), _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}
TARGET_AVX2 void store(BFloat16* out, __m256 values) {
  const __m256i bits = _mm256_castps_si256(values);
  const __m256i odd = _mm256_and_si256(_mm256_srli_epi32(bits, 16), _mm256_set1_epi32(1));
  const __m256i rounded = _mm256_add_epi32(bits, _mm256_add_epi32(odd, _mm256_set1_epi32(0x7FFF)));
  // Rounding could carry a NaN into infinity or zero. All ones is a NaN too.
  const __m256i nan = _mm256_castps_si256(_mm256_cmp_ps(values, values, _CMP_UNORD_Q));
  const __m256i high = _mm256_srli_epi32(_mm256_or_si256(rounded, nan), 16);
  _mm_storeu_si128(reinterpret_cast<__m128i*>(out),
                   _mm_packus_epi32(_mm256_castsi256_si128(high), _mm256_extracti128_si256(high, 1)));
}

template <class Out>
TARGET_AVX2 void expand_avx2(const Octet* octets, int count, int zero_code, Out* out) {
  const __m256i zero = _mm256_set1_epi32(zero_code);
  for (const Octet* octet = octets; octet != octets + count; ++octet, out += kOctetElements) {
    const __m256i codes = _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&octet->codes)));
    const __m256 scaled =
        _mm256_mul_ps(_mm256_set1_ps(octet->scale), _mm256_cvtepi32_ps(_mm256_sub_epi32(codes, zero)));
    store(out, _mm256_add_ps(scaled, _mm256_set1_ps(octet->offset)));
  }
}

template <class In, class Out>
TARGET_AVX2 void convert_avx2(const uint8_t* in, int count, Out* out) {
  for (; count >= 8; count -= 8, in += 8 * sizeof(In), out += 8) store(out, load(in, In{}));
  convert_portable<In>(in, count, out);
}
#endif

}  // namespace

InstructionSet best_instruction_set() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("f16c") && __builtin_cpu_supports("fma")) {
    const bool is_wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
    return is_wide ? InstructionSet::kAvx512 : InstructionSet::kAvx2;
  }
#endif
  return InstructionSet::kPortable;
}

void expand_octets(const Octet* octets, int count, int zero_code, void* out, DType out_dtype,
                   [[maybe_unused]] InstructionSet instructions) {
  with_float_type(out_dtype, [&]<class Out>(Out) {
    auto loop = expand_portable<Out>;
#ifdef __x86_64__
    if (instructions >= InstructionSet::kAvx2) loop = expand_avx2<Out>;
#endif
    loop(octets, count, zero_code, static_cast<Out*>(out));
  });
}

void convert_floats(const void* in, DType in_dtype, int count, void* out, DType out_dtype,
                    [[maybe_unused]] InstructionSet instructions) {
  with_float_type(in_dtype, [&]<class In>(In) {
    with_float_type(out_dtype, [&]<class Out>(Out) {
      auto loop = convert_portable<In, Out>;
#ifdef __x86_64__
      if (instructions >= InstructionSet::kAvx2) loop = convert_avx2<In, Out>;
#endif
      loop(static_cast<const uint8_t*>(in), count, static_cast<Out*>(out));
    });
  });
}

}  // namespace kernel_grid::gguf
