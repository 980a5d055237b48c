// The FP8 block rule, and where its scales are stored. Every quantizer uses it, on the GPU and on the CPU.
#pragma once

#include <bit>
#include <cfloat>
#include <cstdint>

#include "kernels/shared/fp8/float8.h"

namespace kernel_grid {

// The length of a block along each quantized direction.
inline constexpr int kScaleBlock = 128;

// UE8M0 scales that share an int32.
inline constexpr int kScalesPerWord = 4;

// max(largest, |value|). A NaN wins, so that quantizing never hides one.
KERNEL_GRID_HOST_DEVICE float larger_magnitude(float largest, float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(largest) : "f"(fabsf(value)));
  return largest;
#else
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & 0x7FFFFFFFu;
  return magnitude > std::bit_cast<uint32_t>(largest) ? std::bit_cast<float>(magnitude) : largest;
#endif
}

struct BlockRule {
  float floor = 0;  // of a block's largest magnitude
  bool power_of_two = false;

  // A block's codes are to_float8(x * multiplier), and its scale is 1 / multiplier.
  KERNEL_GRID_HOST_DEVICE float multiplier(float largest_magnitude) const {
    const float largest = larger_magnitude(largest_magnitude, floor);
    if (largest == 0) return 1;
    float quotient = kFloat8Max / largest;
    if (quotient > FLT_MAX) quotient = FLT_MAX;
    // Clearing the mantissa of a NaN would make it an infinity.
    return power_of_two && quotient > 0 ? std::bit_cast<float>(std::bit_cast<uint32_t>(quotient) & 0x7F800000u)
                                        : quotient;
  }
};

// A line is a run of blocks along the quantized direction. Strides count 32-bit words, each of which holds one
// float32 scale or four UE8M0 scales.
struct ScaleLayout {
  bool ue8m0 = false;
  int64_t line_stride = 0;
  int64_t word_stride = 0;

  // Stores the scale of one of a line's `blocks`. The last block also zeroes the rest of its word.
  KERNEL_GRID_HOST_DEVICE void store(void* scales, int64_t line, unsigned block, unsigned blocks, float scale) const {
    if (!ue8m0) {
      static_cast<float*>(scales)[line * line_stride + block * word_stride] = scale;
      return;
    }
    const int64_t word = line * line_stride + block / kScalesPerWord * word_stride;
    uint8_t* bytes = static_cast<uint8_t*>(scales) + word * kScalesPerWord;
    bytes[block % kScalesPerWord] = static_cast<uint8_t>(std::bit_cast<uint32_t>(scale) >> 23);
    if (block + 1 < blocks) return;
    for (unsigned byte = 1; byte < kScalesPerWord; ++byte) {
      if (byte > block % kScalesPerWord) bytes[byte] = 0;
    }
  }
};

}  // namespace kernel_grid
