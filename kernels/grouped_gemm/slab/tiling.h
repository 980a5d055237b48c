// How the tiles of one group are numbered as units of work. A unit is one tile for each block of a cluster.
//
// In a cluster of two, tiles that lie above one another need the same weights, and each block loads half of them for
// both. A row of tiles that is left over is paired sideways, and shares nothing. It takes its turn among the other
// rows, so that it finds its weights in L2. For the same reason units are numbered in bands of at most `Band` rows of
// tiles, rows fastest: the units in flight at one time then read few distinct operands.
#pragma once

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::grouped_gemm::slab {

// A place may lie outside the group, if one block of the cluster has nothing to do.
struct TilePlace {
  unsigned row;
  unsigned column;
  bool shares_weights;
};

template <int ClusterBlocks, int Band>
struct Tiling {
  static_assert(ClusterBlocks == 1 || ClusterBlocks == 2, "tiles are single or in pairs");

  unsigned tile_rows;
  unsigned tile_columns;

  KERNEL_GRID_HOST_DEVICE constexpr unsigned units() const {
    return banded_units() + tile_columns % ClusterBlocks * ceil_div(tile_rows, ClusterBlocks);
  }

  KERNEL_GRID_HOST_DEVICE constexpr TilePlace place(unsigned unit, unsigned block) const {
    if (ClusterBlocks == 2 && unit >= banded_units()) {
      const unsigned upper_row = (unit - banded_units()) * 2;
      return {upper_row + block, tile_columns - 1, upper_row + 1 < tile_rows};
    }
    unsigned row = 0, strip = unit;
    // One row of tiles is the usual case in decoding, where these divisions would delay the first load.
    if (tile_rows > 1) {
      const unsigned full_height = round_up(ceil_div(tile_rows, ceil_div(tile_rows, Band)), ClusterBlocks);
      const unsigned band_start = unit / (full_height * strips()) * full_height;
      const unsigned in_band = unit - band_start * strips();
      const unsigned height = tile_rows - band_start < full_height ? tile_rows - band_start : full_height;
      row = band_start + in_band % height;
      strip = in_band / height;
    }
    if (ClusterBlocks == 1) return {row, strip, false};
    // Each square of four tiles has two units, which take a column each.
    if ((row | 1) < tile_rows) return {row / 2 * 2 + block, strip * 2 + row % 2, true};
    return {row, strip * 2 + block, false};
  }

  // A strip has a column of tiles for each block of the cluster, and so as many units as the group has rows of tiles.
  KERNEL_GRID_HOST_DEVICE constexpr unsigned strips() const { return tile_columns / ClusterBlocks; }
  KERNEL_GRID_HOST_DEVICE constexpr unsigned banded_units() const { return tile_rows * strips(); }
};

}  // namespace kernel_grid::grouped_gemm::slab
