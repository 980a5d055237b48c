#include "kernels/moe/quantize/cpu.h"

#include <algorithm>
#include <numeric>

#include "kernels/runtime/device/any_type.h"
#include "kernels/runtime/host/parallel_for.h"

namespace kernel_grid::moe::cpu {
namespace {

float read(const TileArgs& args, const Tile& tile, DType dtype, int row, int column) {
  const int64_t i = (int64_t{tile.row} * kScaleBlock + row) * args.width + tile.column * kScaleBlock + column;
  if (dtype != DType::kFloat8E4M3) return AnyFloats{const_cast<void*>(tile.matrix.input), dtype}.load(i);
  const float value = from_float8(static_cast<const Float8*>(tile.matrix.input)[i]) * *args.input_scale(tile, row);
  return to_float(from_float<BFloat16>(value));
}

template <TileMode Mode>
void quantize_tile(const TileArgs& args, const Tile& tile, DType dtype) {
  constexpr bool kTransposed = Mode != TileMode::kWhole;
  const int columns = std::min(kScaleBlock, args.width - tile.column * kScaleBlock);

  // Both are indexed by the row of the output.
  float values[kScaleBlock][kScaleBlock], largest[kScaleBlock] = {};
  for (int row = 0; row < kScaleBlock; ++row) {
    for (int column = 0; column < columns; ++column) {
      const int line = kTransposed ? column : row;
      const float value = values[line][kTransposed ? row : column] = read(args, tile, dtype, row, column);
      largest[line] = larger_magnitude(largest[line], value);
    }
  }
  if (Mode != TileMode::kColumnsTransposed) {
    std::ranges::fill(largest, std::accumulate(largest, largest + kScaleBlock, 0.0f, larger_magnitude));
  }

  const int64_t stride = kTransposed ? int64_t{tile.matrix_rows} * kScaleBlock : args.width;
  const int64_t down = kTransposed ? tile.column : tile.row, across = kTransposed ? tile.row : tile.column;
  Float8* codes = tile.matrix.codes + (down * stride + across) * kScaleBlock;
  for (int line = 0; line < columns; ++line) {
    const float multiplier = args.rule.multiplier(largest[line]);
    for (int i = 0; i < kScaleBlock; ++i) codes[line * stride + i] = to_float8(values[line][i] * multiplier);
    args.store_scale<Mode>(tile, line, 1.0f / multiplier);
  }
}

}  // namespace

void tile_quantize(TileMode mode, DType dtype, const TileArgs& args, int threads) {
  const auto run_tile = mode == TileMode::kColumnsTransposed ? quantize_tile<TileMode::kColumnsTransposed>
                        : mode == TileMode::kWhole           ? quantize_tile<TileMode::kWhole>
                                                             : quantize_tile<TileMode::kWholeTransposed>;
  const auto run_tiles = [&](int64_t first, int64_t last) {
    for (int64_t number = first; number < last; ++number) run_tile(args, args.tile(number), dtype);
  };
  parallel_for(args.tiles(), 1, run_tiles, threads);
}

}  // namespace kernel_grid::moe::cpu
