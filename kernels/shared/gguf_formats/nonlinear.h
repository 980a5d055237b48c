// Formats whose four-bit codes select one of 16 unevenly spaced levels.
#pragma once

#include "kernels/shared/gguf_formats/codes.h"

namespace kernel_grid::gguf {

using Iq4Levels = Levels<kSignedZero, -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113>;

// The E2M1 floats, doubled to make them integers. The scales below are halved to match.
using Fp4Levels = Levels<16, 0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12>;

// f16 scale | 16 bytes of codes
struct IQ4_NL : BlockFormat<20, 32, 18, Iq4Levels::zero_code> {
  KERNEL_GRID_HOST_DEVICE static SpreadOctet decode(auto b, auto g) { return Iq4Levels::look_up(b, 2, g, b.f16(0)); }
};

// f16 scale | top 2 bits of 8 group scales | their low 4 bits | 16 bytes of codes a group
struct IQ4_XS : BlockFormat<23, 256, 136, Iq4Levels::zero_code> {
  KERNEL_GRID_HOST_DEVICE static SpreadOctet decode(auto b, auto g) {
    const auto group = g / 4;
    const int scale = b.nibble(4, group) + 16 * bits(b.u16(2), 2 * group, 2);
    return Iq4Levels::look_up(b, 8 + 16 * group, g % 4, b.f16(0) * (scale - 32));
  }
};

// E8M0 scale | 16 bytes of codes
struct MXFP4 : BlockFormat<39, 32, 17, Fp4Levels::zero_code> {
  static constexpr bool has_wide_scale = true;
  KERNEL_GRID_HOST_DEVICE static SpreadOctet decode(auto b, auto g) {
    return Fp4Levels::look_up(b, 1, g, scale(b.u8(0)));
  }

  // 2^(exponent - 128). The lowest two are subnormal.
  KERNEL_GRID_HOST_DEVICE static float scale(uint32_t exponent) {
    return std::bit_cast<float>(exponent < 2 ? 1u << (21 + exponent) : (exponent - 1) << 23);
  }
};

// 4 unsigned E4M3 scales | 8 bytes of codes for each
struct NVFP4 : BlockFormat<40, 64, 36, Fp4Levels::zero_code> {
  KERNEL_GRID_HOST_DEVICE static SpreadOctet decode(auto b, auto g) {
    return Fp4Levels::look_up(b.u64(4 + 8 * (g / 2)), g % 2, scale(b.u8(g / 2)));
  }

 private:
  // Seven bits up, E4M3 is a float16 with 2^-8 of its value. The NaN code stands for zero.
  KERNEL_GRID_HOST_DEVICE static float scale(uint32_t e4m3) {
    const uint16_t shifted = e4m3 == 127 ? 0 : bits(e4m3, 0, 7) << 7;
    return to_float(Float16{shifted}) * 128.0f;
  }
};

}  // namespace kernel_grid::gguf
