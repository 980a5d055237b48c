// What a block format is written in.
//
// Every GGUF block type decodes, eight consecutive elements at a time, to
//
//     value[l] = scale * (code[l] - zero_code) + offset
//
// A format says where the bits of these eight codes lie and how scale and offset are made. It works
// on all eight at once, as the bytes of one 64-bit word. Turning that into floating point is left
// to the GPU and CPU back ends, each with its own instructions.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "kernels/runtime/device/float16.h"

namespace kernel_grid::gguf {

inline constexpr int kOctetElements = 8;

// Eight unsigned bytes. Element l is in bits 8l to 8l + 7.
using Codes = uint64_t;

struct Octet {
  Octet() = default;
  // -0 is the one addend that changes no float, not even the sign of a zero. In the formats that have an offset, the
  // product before it is exact, so a fused multiply-add gives the same bits.
  KERNEL_GRID_HOST_DEVICE constexpr Octet(Codes codes, float scale, float offset = -0.0f)
      : codes(codes), scale(scale), offset(offset) {}

  Codes codes;
  float scale;
  float offset;
};

// Some formats reach their codes by way of a form that suits the GPU's products better. They return both, and the
// compiler drops the work for the one that is not used.

// Element l is also scale * magnitude l, negated if the top bit of byte l of `signs` is set. Its other bits are zero.
struct SignedOctet : Octet {
  Codes magnitudes;
  Codes signs;
};

// On the GPU, codes 2i and 2i + 1 are also bytes `first_byte` and `first_byte` + 2 of words[i].
struct SpreadOctet : Octet {
  uint32_t words[kOctetElements / 2];
  int first_byte;
};

// Reads a block where it lies. On the GPU its address must be a multiple of Alignment, and so must the offset of every
// field that is at least that wide. The CPU reads from any address.
template <int Alignment>
struct PointerReader {
  const uint8_t* bytes;

  template <class Word>
  KERNEL_GRID_HOST_DEVICE Word read(int offset) const {
#ifdef __CUDA_ARCH__
    const uint8_t* field = bytes + offset;
    if constexpr (sizeof(Word) <= Alignment) {
      return *reinterpret_cast<const Word*>(field);
    } else if constexpr (sizeof(Word) == 8) {
      return read<uint32_t>(offset) | uint64_t{read<uint32_t>(offset + 4)} << 32;
    } else if constexpr (sizeof(Word) == 4) {
      return read<uint16_t>(offset) | uint32_t{read<uint16_t>(offset + 2)} << 16;
    } else {
      return field[0] | field[1] << 8;
    }
#else
    static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "GGUF fields are little-endian");
    Word word;
    std::memcpy(&word, bytes + offset, sizeof word);
    return word;
#endif
  }

  template <class Codebook>
  KERNEL_GRID_HOST_DEVICE const typename Codebook::Entry* entries() const {
    return Codebook::entries();
  }
};

// The fields of one block. The Reader says how its bytes, and the entries of a codebook, are reached.
template <class Reader>
struct Block {
  Reader reader;

  KERNEL_GRID_HOST_DEVICE uint32_t u8(int offset) const { return reader.template read<uint8_t>(offset); }
  KERNEL_GRID_HOST_DEVICE int s8(int offset) const { return reader.template read<int8_t>(offset); }
  KERNEL_GRID_HOST_DEVICE uint32_t u16(int offset) const { return reader.template read<uint16_t>(offset); }
  KERNEL_GRID_HOST_DEVICE uint32_t u32(int offset) const { return reader.template read<uint32_t>(offset); }
  KERNEL_GRID_HOST_DEVICE uint64_t u64(int offset) const { return reader.template read<uint64_t>(offset); }
  KERNEL_GRID_HOST_DEVICE float f16(int offset) const { return to_float(Float16{static_cast<uint16_t>(u16(offset))}); }
  KERNEL_GRID_HOST_DEVICE float f32(int offset) const { return std::bit_cast<float>(u32(offset)); }

  // Entry `index` of the array of 4-bit numbers at `offset`, low nibble first.
  KERNEL_GRID_HOST_DEVICE uint32_t nibble(int offset, auto index) const {
    return u8(offset + index / 2) >> 4 * (index % 2) & 15;
  }

  template <class Codebook>
  KERNEL_GRID_HOST_DEVICE typename Codebook::Entry entry(Codebook, int index) const {
    return reader.template entries<Codebook>()[index];
  }
};

// The zero code of the formats whose codes are signed bytes.
inline constexpr int kSignedZero = 128;

struct NoCodebook {
  using Entry = uint8_t;
  static constexpr int size = 0;
};

// The base of a format, which adds `static Octet decode(auto b, auto g)` for elements 8g to 8g + 7 of the Block b.
// It may return one of Octet's subclasses. g is an int, or something that acts like one and is best divided only by
// powers of two.
template <int Id, int Elements, int Size, int ZeroCode, class Book = NoCodebook>
struct BlockFormat {
  using Codebook = Book;
  static constexpr int id = Id;  // GGML's number for the type
  static constexpr int block_elements = Elements;
  static constexpr int block_bytes = Size;
  static constexpr int zero_code = ZeroCode;
  static constexpr bool is_plain = false;
  static constexpr bool has_offset = false;      // a format whose octets have an offset says so
  static constexpr bool has_wide_scale = false;  // and so does one whose scales can reach 2^24
  // What all blocks of a row have, if the first one has it.
  static constexpr int alignment = Size % 8 == 0 ? 8 : Size & -Size;
  using Bytes = Block<PointerReader<alignment>>;
};

}  // namespace kernel_grid::gguf
