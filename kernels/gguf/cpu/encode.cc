// The bytes depend on the rounding of every float32 operation, so this file is compiled without fused multiply-add.
#include "kernels/gguf/cpu/encode.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

namespace kernel_grid::gguf {
namespace {

template <class T>
void put(uint8_t* field, T value) {
  std::memcpy(field, &value, sizeof value);
}

// The first element of largest magnitude.
float peak_of(const float* x, int count) {
  return *std::max_element(x, x + count, [](float a, float b) { return std::abs(a) < std::abs(b); });
}

float reciprocal(float scale) { return scale == 0 ? 0 : 1 / scale; }

// The reciprocal of a tiny scale overflows. Such a scale is stored as zero, so any code does, but it must be defined.
int truncate(float value) { return std::abs(value) < 256 ? static_cast<int>(value) : 0; }

int round_half_away(float value) { return truncate(value + std::copysign(std::nextafter(0.5f, 0.0f), value)); }

// 32 codes trunc((x - origin) / scale + bias) of 4 or 5 bits: the fifth bits if any, then the nibbles.
template <int Bits>
void put_small_codes(const float* x, float origin, float scale, float bias, uint8_t* field) {
  const float factor = reciprocal(scale);
  uint8_t codes[32];
  for (int i = 0; i < 32; ++i) codes[i] = std::min(truncate((x[i] - origin) * factor + bias), (1 << Bits) - 1);
  if constexpr (Bits == 5) {
    uint32_t fifth = 0;
    for (int i = 0; i < 32; ++i) fifth |= uint32_t{codes[i]} >> 4 << i;
    put(field, fifth);
    field += sizeof fifth;
  }
  for (int i = 0; i < 16; ++i) field[i] = (codes[i] & 15) | codes[i + 16] << 4;
}

// The peak gets code 0, the one that has no counterpart of the other sign.
template <int Bits>
void encode_centred(const float* x, uint8_t* block) {
  constexpr float kZeroCode = 1 << (Bits - 1);
  const float scale = peak_of(x, 32) / -kZeroCode;
  put(block, from_float<Float16>(scale));
  put_small_codes<Bits>(x, 0, scale, kZeroCode + 0.5f, block + 2);
}

template <int Bits>
void encode_from_minimum(const float* x, uint8_t* block) {
  const auto [min, max] = std::minmax_element(x, x + 32);
  const float scale = (*max - *min) / ((1 << Bits) - 1);
  put(block, from_float<Float16>(scale));
  put(block + 2, from_float<Float16>(*min));
  put_small_codes<Bits>(x, *min, scale, 0.5f, block + 4);
}

// Returns 256 codes of 0, 1 or 2.
std::array<uint8_t, 256> put_ternary_scale(const float* x, uint8_t* field) {
  const float scale = std::abs(peak_of(x, 256)), factor = reciprocal(scale);
  put(field, from_float<Float16>(scale));
  std::array<uint8_t, 256> codes;
  for (int i = 0; i < 256; ++i) codes[i] = round_half_away(x[i] * factor) + 1;
  return codes;
}

// Byte i of a run holds codes i, i + width, ... as the digits of a base-3 fraction, rounded up to 256ths.
void put_base3_run(const uint8_t* codes, int width, int digits, uint8_t* field) {
  for (int i = 0; i < width; ++i) {
    int number = 0;
    for (int pass = 0; pass < 5; ++pass) number = 3 * number + (pass < digits ? codes[pass * width + i] : 0);
    field[i] = ceil_div(256 * number, 243);
  }
}

// For each of 32 values, the lowest code of those whose level is nearest.
std::array<int, 32> nearest_fp4_codes(const float* x, float scale) {
  std::array<int, 32> nearest{};
  std::array<float, 32> least;
  for (int i = 0; i < 32; ++i) least[i] = std::abs(x[i]);
  for (int code = 1; code < 16; ++code) {
    const float level = scale * Fp4Levels::value(code);
#pragma GCC unroll 1  // so that it is vectorized instead
    for (int i = 0; i < 32; ++i) {
      const float error = std::abs(level - x[i]);
      const bool nearer = error < least[i];
      nearest[i] += (code - nearest[i]) & -int{nearer};
      least[i] = nearer ? error : least[i];
    }
  }
  return nearest;
}

}  // namespace

void encode(Q4_0, const float* x, uint8_t* block) { encode_centred<4>(x, block); }
void encode(Q5_0, const float* x, uint8_t* block) { encode_centred<5>(x, block); }
void encode(Q4_1, const float* x, uint8_t* block) { encode_from_minimum<4>(x, block); }
void encode(Q5_1, const float* x, uint8_t* block) { encode_from_minimum<5>(x, block); }

void encode(Q8_0, const float* x, uint8_t* block) {
  const float scale = std::abs(peak_of(x, 32)) / 127, factor = reciprocal(scale);
  put(block, from_float<Float16>(scale));
  for (int i = 0; i < 32; ++i) block[2 + i] = round_half_away(x[i] * factor);
}

void encode(Q8_K, const float* x, uint8_t* block) {
  const float peak = peak_of(x, 256), factor = peak == 0 ? 0 : -127 / peak;
  put(block, reciprocal(factor));
  std::array<int8_t, 256> codes;
  for (int i = 0; i < 256; ++i) codes[i] = truncate(std::rint(x[i] * factor));
  put(block + 4, codes);
  for (int group = 0; group < 16; ++group) {
    const int8_t* first = &codes[16 * group];
    put<int16_t>(block + 260 + 2 * group, std::accumulate(first, first + 16, 0));
  }
}

void encode(TQ1_0, const float* x, uint8_t* block) {
  const auto codes = put_ternary_scale(x, block + 52);
  put_base3_run(&codes[0], 32, 5, block);
  put_base3_run(&codes[160], 16, 5, block + 32);
  put_base3_run(&codes[240], 4, 4, block + 48);
}

void encode(TQ2_0, const float* x, uint8_t* block) {
  const auto codes = put_ternary_scale(x, block + 64);
  for (int i = 0; i < 64; ++i) {
    const uint8_t* code = &codes[128 * (i / 32) + i % 32];
    block[i] = code[0] | code[32] << 2 | code[64] << 4 | code[96] << 6;
  }
}

void encode(MXFP4, const float* x, uint8_t* block) {
  // The float32 logarithm, as in GGML: just under a power of two it rounds up, where the exponent field would not.
  // Blocks too small for the format, zeros among them, get its lowest scale.
  block[0] = static_cast<uint8_t>(std::max(std::floor(std::log2(std::abs(peak_of(x, 32)))) + 125, 0.0f));
  const auto codes = nearest_fp4_codes(x, MXFP4::scale(block[0]));
  for (int i = 0; i < 16; ++i) block[1 + i] = codes[i] | codes[i + 16] << 4;
}

}  // namespace kernel_grid::gguf
