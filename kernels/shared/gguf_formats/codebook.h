// Formats that store, for each four or eight elements, an index into a fixed codebook.
#pragma once

#include "kernels/shared/gguf_formats/codebook_tables.h"
#include "kernels/shared/gguf_formats/codes.h"

namespace kernel_grid::gguf {
namespace detail {

// The zero code of the formats that store magnitudes and signs. Their codebooks hold the codes of positive elements.
inline constexpr int kMagnitudeZero = 64;

// Mirrors the codes whose bit is set in `signs` around the zero code.
KERNEL_GRID_HOST_DEVICE Codes with_signs(Codes positive, uint32_t signs) {
#ifdef __CUDA_ARCH__
  const auto four = [](uint32_t codes, uint32_t few_signs) {
    // Copies seven bits apart put bit l at the top of byte l, and the permutation fills each byte with its top bit.
    const uint32_t mask = permute_bytes(few_signs * 0x10204080, 0, 0xba98);
    return (codes & ~mask) | ((uint32_t(each(2 * kMagnitudeZero)) - codes) & mask);
  };
  return join(four(positive, signs & 0x7f), four(positive >> 32, signs >> 4));
#else
  const Codes mask = spread_bits(signs) * 0xff;
  return (positive & ~mask) | ((each(2 * kMagnitudeZero) - positive) & mask);
#endif
}

// Seven stored signs, and the eighth that makes the number of negative elements even.
KERNEL_GRID_HOST_DEVICE uint32_t with_parity(uint32_t signs) {
#ifdef __CUDA_ARCH__
  return signs | (__popc(signs) << 7 & 0x80);
#else
  return signs | __builtin_parity(signs) << 7;
#endif
}

// The XXS formats have a word for each four octets: their 7-bit signs, then a 4-bit scale.
KERNEL_GRID_HOST_DEVICE Octet decode_xxs(Codes magnitudes, uint32_t word, auto g, float scale, float unit) {
  return {with_signs(magnitudes, with_parity(bits(word, 7 * (g % 4), 7))), scale * (0.5f + bits(word, 28, 4)) * unit};
}

// An IQ1 element is -1, 0 or 1, moved up or down by 1/8. Counted in eighths, it is an integer.
inline constexpr int kIq1Zero = 16;
KERNEL_GRID_HOST_DEVICE Octet decode_iq1(auto b, int index, bool moved_down, float scale, int group_scale) {
  return {8 * b.entry(codebooks::Iq1S{}, index) + (moved_down ? each(kIq1Zero - 9) : each(kIq1Zero - 7)),
          scale * (2 * group_scale + 1) * 0.125f};
}

}  // namespace detail

// f16 scale | 8 x (4 indices | word of signs and scale)
struct IQ2_XXS : BlockFormat<16, 256, 66, detail::kMagnitudeZero, codebooks::Iq2Xxs> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const int group = 2 + 8 * (g / 4);
    return detail::decode_xxs(b.entry(Codebook{}, b.u8(group + g % 4)), b.u32(group + 4), g, b.f16(0), 0.25f);
  }
};

// f16 scale | 32 x (9-bit index | 7 signs) | 16 4-bit scales
struct IQ2_XS : BlockFormat<17, 256, 74, detail::kMagnitudeZero, codebooks::Iq2Xs> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const uint32_t word = b.u16(2 + 2 * g);
    const uint32_t signs = detail::with_parity(bits(word, 9, 7));
    return {detail::with_signs(b.entry(Codebook{}, bits(word, 0, 9)), signs),
            b.f16(0) * (0.5f + b.nibble(66, g / 2)) * 0.25f};
  }
};

// f16 scale | low bytes of 32 indices | 32 bytes of signs | top 2 index bits | 16 4-bit scales
struct IQ2_S : BlockFormat<22, 256, 82, detail::kMagnitudeZero, codebooks::Iq2S> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const int index = b.u8(2 + g) + 256 * bits(b.u8(66 + g / 4), 2 * (g % 4), 2);
    return {detail::with_signs(b.entry(Codebook{}, index), b.u8(34 + g)),
            b.f16(0) * (0.5f + b.nibble(74, g / 2)) * 0.25f};
  }
};

// f16 scale | 64 indices | 8 words of signs and scale
struct IQ3_XXS : BlockFormat<18, 256, 98, detail::kMagnitudeZero, codebooks::Iq3Xxs> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const uint32_t indices = b.u16(2 + 2 * g);
    const Codes magnitudes = join(b.entry(Codebook{}, bits(indices, 0, 8)), b.entry(Codebook{}, bits(indices, 8, 8)));
    return detail::decode_xxs(magnitudes, b.u32(66 + 4 * (g / 4)), g, b.f16(0), 0.5f);
  }
};

// f16 scale | low bytes of 64 indices | their ninth bits | 32 bytes of signs | 8 4-bit scales
struct IQ3_S : BlockFormat<21, 256, 110, detail::kMagnitudeZero, codebooks::Iq3S> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const uint32_t low = b.u16(2 + 2 * g);
    const uint32_t high = b.u8(66 + g / 4) >> 2 * (g % 4);
    const Codes magnitudes = join(b.entry(Codebook{}, bits(low, 0, 8) + 256 * bits(high, 0, 1)),
                                  b.entry(Codebook{}, bits(low, 8, 8) + 256 * bits(high, 1, 1)));
    return {detail::with_signs(magnitudes, b.u8(74 + g)), b.f16(0) * (1 + 2 * b.nibble(106, g / 4))};
  }
};

// f16 scale | low bytes of 32 indices | 8 x (top 3 bits of 4 indices | 3-bit scale | direction)
struct IQ1_S : BlockFormat<19, 256, 50, detail::kIq1Zero, codebooks::Iq1S> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const uint32_t word = b.u16(34 + 2 * (g / 4));
    return detail::decode_iq1(b, b.u8(2 + g) + 256 * bits(word, 3 * (g % 4), 3), bits(word, 15, 1), b.f16(0),
                              bits(word, 12, 3));
  }
};

// low bytes of 32 indices | 32 x (top 3 bits | direction) | 4 x (4 3-bit scales | nibble of an f16)
struct IQ1_M : BlockFormat<29, 256, 56, detail::kIq1Zero, codebooks::Iq1S> {
  KERNEL_GRID_HOST_DEVICE static Octet decode(auto b, auto g) {
    const uint64_t scales = b.u64(48);
    const uint16_t scale =
        (scales >> 12 & 0xf) | (scales >> 24 & 0xf0) | (scales >> 36 & 0xf00) | (scales >> 48 & 0xf000);
    const uint32_t high = b.nibble(32, g);
    return detail::decode_iq1(b, b.u8(g) + 256 * bits(high, 0, 3), bits(high, 3, 1), to_float(Float16{scale}),
                              bits(scales >> 16 * (g / 8), 3 * (g / 2 % 4), 3));
  }
};

}  // namespace kernel_grid::gguf
