// Formats that store, for each four or eight elements, an index into a fixed codebook.
#pragma once

#include "kernels/shared/gguf_formats/codebook_tables.h"
#include "kernels/shared/gguf_formats/codes.h"

namespace kernel_grid::gguf {
namespace detail {

// The zero code of the formats that store magnitudes and signs. No magnitude is zero, or as large as this.
inline constexpr int kMagnitudeZero = 64;

// Byte l of `signs` is 0x80 for a negative element, and else zero.
KERNEL_GRID_HOST_DEVICE SignedOctet with_signs(Codes magnitudes, Codes signs, float scale) {
  // Above the zero code, a magnitude only sets low bits. Below it, one less than the magnitude clears them.
  const auto codes = []<class Word>(Word magnitudes, Word signs) {
    const Word negative = signs >> 7;
    return (magnitudes - negative) ^ (Word(each(kMagnitudeZero)) - negative);
  };
#ifdef __CUDA_ARCH__
  const uint32_t low = codes(uint32_t(magnitudes), uint32_t(signs));
  return {{join(low, codes(uint32_t(magnitudes >> 32), uint32_t(signs >> 32))), scale}, magnitudes, signs};
#else
  return {{codes(magnitudes, signs), scale}, magnitudes, signs};
#endif
}

// Bit l of a byte as the top bit of byte l. With HasParity the byte has only seven bits, and the eighth is the one that
// makes the number of negative elements even.
template <bool HasParity>
KERNEL_GRID_HOST_DEVICE Codes spread_signs(uint32_t byte) {
#ifdef __CUDA_ARCH__
  // Copies of at most seven bits that lie seven bits apart do not overlap.
  constexpr uint32_t kCopies = 1 << 7 | 1 << 14 | 1 << 21 | 1 << 28;
  const uint32_t parity = HasParity ? __popc(byte) << 31 : 0;
  return join((byte & 0x7f) * kCopies, (byte >> 4) * kCopies + parity) & each(0x80);
#else
  return spread_bits(HasParity ? byte | __builtin_parity(byte) << 7 : byte) << 7;
#endif
}

// The XXS formats have a word for each four octets: their 7-bit signs, then a 4-bit scale.
KERNEL_GRID_HOST_DEVICE SignedOctet decode_xxs(Codes magnitudes, uint32_t word, auto g, float scale, float unit) {
  return with_signs(magnitudes, spread_signs<true>(bits(word, 7 * (g % 4), 7)),
                    scale * (0.5f + bits(word, 28, 4)) * unit);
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
  KERNEL_GRID_HOST_DEVICE static SignedOctet decode(auto b, auto g) {
    const int group = 2 + 8 * (g / 4);
    return detail::decode_xxs(b.entry(Codebook{}, b.u8(group + g % 4)), b.u32(group + 4), g, b.f16(0), 0.25f);
  }
};

// f16 scale | 32 x (9-bit index | 7 signs) | 16 4-bit scales
struct IQ2_XS : BlockFormat<17, 256, 74, detail::kMagnitudeZero, codebooks::Iq2Xs> {
  KERNEL_GRID_HOST_DEVICE static SignedOctet decode(auto b, auto g) {
    const uint32_t word = b.u16(2 + 2 * g);
    return detail::with_signs(b.entry(Codebook{}, bits(word, 0, 9)), detail::spread_signs<true>(word >> 9),
                              b.f16(0) * (0.5f + b.nibble(66, g / 2)) * 0.25f);
  }
};

// f16 scale | low bytes of 32 indices | 32 bytes of signs | top 2 index bits | 16 4-bit scales
struct IQ2_S : BlockFormat<22, 256, 82, detail::kMagnitudeZero, codebooks::Iq2S> {
  KERNEL_GRID_HOST_DEVICE static SignedOctet decode(auto b, auto g) {
    const int index = b.u8(2 + g) + 256 * bits(b.u8(66 + g / 4), 2 * (g % 4), 2);
    return detail::with_signs(b.entry(Codebook{}, index), detail::spread_signs<false>(b.u8(34 + g)),
                              b.f16(0) * (0.5f + b.nibble(74, g / 2)) * 0.25f);
  }
};

// f16 scale | 64 indices | 8 words of signs and scale
struct IQ3_XXS : BlockFormat<18, 256, 98, detail::kMagnitudeZero, codebooks::Iq3Xxs> {
  KERNEL_GRID_HOST_DEVICE static SignedOctet decode(auto b, auto g) {
    const uint32_t indices = b.u16(2 + 2 * g);
    const Codes magnitudes = join(b.entry(Codebook{}, bits(indices, 0, 8)), b.entry(Codebook{}, bits(indices, 8, 8)));
    return detail::decode_xxs(magnitudes, b.u32(66 + 4 * (g / 4)), g, b.f16(0), 0.5f);
  }
};

// f16 scale | low bytes of 64 indices | their ninth bits | 32 bytes of signs | 8 4-bit scales
struct IQ3_S : BlockFormat<21, 256, 110, detail::kMagnitudeZero, codebooks::Iq3S> {
  KERNEL_GRID_HOST_DEVICE static SignedOctet decode(auto b, auto g) {
    const uint32_t low = b.u16(2 + 2 * g);
    const uint32_t high = b.u8(66 + g / 4) >> 2 * (g % 4);
    const Codes magnitudes = join(b.entry(Codebook{}, bits(low, 0, 8) + 256 * bits(high, 0, 1)),
                                  b.entry(Codebook{}, bits(low, 8, 8) + 256 * bits(high, 1, 1)));
    return detail::with_signs(magnitudes, detail::spread_signs<false>(b.u8(74 + g)),
                              b.f16(0) * (1 + 2 * b.nibble(106, g / 4)));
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
