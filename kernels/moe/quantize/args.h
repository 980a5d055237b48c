// The quantization of a list of contiguous matrices, 128 x 128 elements at a time.
#pragma once

#include <cstdint>

#include "kernels/moe/segments.h"
#include "kernels/shared/fp8/block_scale.h"

namespace kernel_grid::moe {

enum class TileMode {
  kColumnsTransposed,  // a block is one column of a tile
  kWhole,              // a block is a tile
  kWholeTransposed,
};

struct TiledMatrix {
  const void* input;
  Float8* codes;  // 16-byte aligned; shaped like the input or its transpose
  void* scales;
};

// Tiles are numbered row by row through the stacked matrices.
struct Tile {
  TiledMatrix matrix;
  int stacked_row;  // in tiles, as are the rest
  int row;
  int column;
  int matrix_rows;
};

struct TileArgs {
  Segments<TiledMatrix, 128> matrices;  // the positions are rows of tiles
  int width = 0;                        // a multiple of kScaleBlock, unless the mode is kColumnsTransposed
  bool aligned = false;                 // whether all input rows start and end on multiples of 8 elements
  const float* input_scales = nullptr;  // for FP8 input: [stacked rows, tile_columns()]
  BlockRule rule;
  ScaleLayout layout;

  KERNEL_GRID_HOST_DEVICE int tile_columns() const { return ceil_div(width, kScaleBlock); }
  int64_t tiles() const { return int64_t{matrices.last() - matrices.first()} * tile_columns(); }

  KERNEL_GRID_HOST_DEVICE Tile tile(unsigned number) const {
    const int stacked_row = matrices.first() + number / tile_columns(), i = matrices.find(stacked_row);
    const int column = number % tile_columns();
    return {matrices.items[i], stacked_row, stacked_row - matrices.bounds[i], column, matrices.length(i)};
  }

  // The scale that decodes one of the 128 rows of a tile of FP8 input. The next row's is tile_columns() further on.
  KERNEL_GRID_HOST_DEVICE const float* input_scale(const Tile& tile, int row) const {
    return input_scales + (int64_t{tile.stacked_row} * kScaleBlock + row) * tile_columns() + tile.column;
  }

  // Stores the scale of one of the 128 output rows of a tile. Whole tiles have one float32 scale, which row 0 stores.
  template <TileMode Mode>
  KERNEL_GRID_HOST_DEVICE void store_scale(const Tile& tile, int output_row, float scale) const {
    const bool transposed = Mode != TileMode::kWhole, per_row = Mode == TileMode::kColumnsTransposed || layout.ue8m0;
    if (!per_row && output_row != 0) return;
    const int64_t band = transposed ? tile.column : tile.row;
    layout.store(tile.matrix.scales, per_row ? band * kScaleBlock + output_row : band,
                 transposed ? tile.row : tile.column, transposed ? tile.matrix_rows : tile_columns(), scale);
  }
};

}  // namespace kernel_grid::moe
