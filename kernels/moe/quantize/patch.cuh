// The part of a 128 x 128 tile that one thread holds in registers: 16 rows of a few columns, as 16-bit floats.
// Sixteen FP8 codes of a column make one 16-byte store, so transposing takes no shared memory.
#pragma once

#include <type_traits>

#include "kernels/moe/quantize/args.h"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/shared/fp8/float8.cuh"

namespace kernel_grid::moe {

inline constexpr int kPatchRows = 16;

template <class Input, int Columns>
struct TilePatch {
  static constexpr bool kDecodes = std::is_same_v<Input, Float8>;
  static constexpr int kPairs = Columns / 2;
  using Element = std::conditional_t<kDecodes, BFloat16, Input>;
  using RawPair = std::conditional_t<kDecodes, uint16_t, uint32_t>;
  using RawRow = Packet<RawPair, kPairs>;

  uint32_t pairs[kPatchRows][kPairs];  // of adjacent columns

  static __device__ float element(uint32_t pair, int column) {
    return to_float(Element{static_cast<uint16_t>(pair >> column % 2 * 16)});
  }

  __device__ float at(int row, int column) const { return element(pairs[row][column / 2], column); }

  // The patch starts at (row, column) of the tile. Columns beyond the matrix repeat earlier ones.
  template <bool Aligned>
  __device__ void load(const TileArgs& args, const Tile& tile, int row, int column) {
    static_assert(Aligned || Columns == 2, "unaligned rows are read a pair at a time");
    const int first = min(tile.column * kScaleBlock + column, args.width - (Aligned ? Columns : 1));
    const int second = first + 1 < args.width ? 1 : 0;
    const Input* input = static_cast<const Input*>(tile.matrix.input) + first;
    input += (int64_t{tile.row} * kScaleBlock + row) * args.width;

    RawRow raw[kPatchRows];
#pragma unroll
    for (int i = 0; i < kPatchRows; ++i, input += args.width) {
      if constexpr (Aligned) {
        raw[i] = load_packet<kPairs>(reinterpret_cast<const RawPair*>(input));
      } else {
        raw[i][0] = input[0].bits | RawPair{input[second].bits} << 8 * sizeof(Input);
      }
    }
#pragma unroll
    for (int i = 0; i < kPatchRows; ++i) {
      if constexpr (kDecodes) {
        decode(raw[i], args.input_scale(tile, row)[i * args.tile_columns()], pairs[i]);
      } else {
#pragma unroll
        for (int pair = 0; pair < kPairs; ++pair) pairs[i][pair] = raw[i][pair];
      }
    }
  }

  // The largest magnitudes of two columns. Without its sign a float orders as an integer does, with NaN on top.
  __device__ uint32_t largest_magnitudes(int pair) const {
    uint32_t largest = 0;
#pragma unroll
    for (int i = 0; i < kPatchRows; ++i) largest = __vmaxu2(largest, pairs[i][pair] & 0x7FFF7FFFu);
    return largest;
  }

 private:
  static __device__ void decode(const RawRow& codes, float scale, uint32_t (&row)[kPairs]) {
#pragma unroll
    for (int pair = 0; pair < kPairs; ++pair) {
      const float2 values = from_float8x2(codes[pair]);
      row[pair] = round_pair<BFloat16>(values.x * scale, values.y * scale);
    }
  }
};

}  // namespace kernel_grid::moe
