// Finds the tile of a block from the sizes of the groups.
#pragma once

#include "kernels/grouped_gemm/gmm/groups.cuh"
#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::grouped_gemm::ampere {

// A tile has this many rows and columns.
inline constexpr int kTileSide = 128;

struct Tile {
  int group;
  RowRange
      rows;  // These rows of a are the tile's own, except in the weight gradient, where they are the whole group's.
  int m;     // This is the tile's first row in the weight gradient, and otherwise zero.
  int n;
};

// Tiles are numbered in bands of this many rows of tiles, rows fastest, so that those in flight share operands in L2.
inline constexpr int kBand = 8;

// The rows and columns of tiles that the blocks cover: all of them, or in the weight gradient those of one group.
struct TileGrid {
  unsigned rows;
  unsigned columns;

  KERNEL_GRID_HOST_DEVICE TileGrid(const Matrices& matrices, int groups, bool is_weight_gradient)
      : columns(ceil_div(matrices.c_columns, kTileSide)) {
    // The host does not know the sizes. Each group that has rows may end in a partial tile, and so may the rows past
    // the last group.
    const unsigned partial_tiles = 1 + (groups < matrices.rows ? groups : matrices.rows);
    rows = is_weight_gradient ? ceil_div(matrices.a_columns, kTileSide) : matrices.rows / kTileSide + partial_tiles;
  }

  KERNEL_GRID_HOST_DEVICE int64_t tiles() const { return int64_t{rows} * columns; }

  // The row and the column of a tile.
  __device__ uint2 place(unsigned tile) const {
    const unsigned first_row = tile / (kBand * columns) * kBand, in_band = tile % (kBand * columns);
    const unsigned height = min(rows - first_row, kBand);
    return {first_row + in_band % height, in_band / height};
  }
};

__device__ __forceinline__ RowRange rows_in_lane(const GroupWindow& window, int lane) {
  return {__shfl_sync(kAllLanes, window.rows.begin, lane), __shfl_sync(kAllLanes, window.rows.end, lane)};
}

// The rows past the last group count as one more group, with the number sizes.groups. A block that is not needed gets
// a tile without rows. Whole warps call it.
__device__ __forceinline__ Tile find_tile(const Matrices& matrices, const GroupSizes& sizes) {
  const auto [row, column] = TileGrid(matrices, sizes.groups, false).place(blockIdx.x);
  const auto tile_of = [&](int group, RowRange rows, unsigned index) {
    const int begin = rows.begin + min(int64_t{index} * kTileSide, int64_t{rows.size()});
    return Tile{group, {begin, min(begin + kTileSide, rows.end)}, 0, static_cast<int>(column * kTileSide)};
  };
  GroupWindow window;
  unsigned earlier_tiles = 0;
  while (window.advance(sizes, matrices.rows)) {
    const unsigned tiles = ceil_div(window.rows.size(), kTileSide), end = earlier_tiles + warp::inclusive_sum(tiles);
    if (const int lane = __popc(__ballot_sync(kAllLanes, end <= row)); lane < kLanes) {
      return tile_of(window.first_group + lane, rows_in_lane(window, lane), row - warp::broadcast(end - tiles, lane));
    }
    earlier_tiles = warp::broadcast(end, kLanes - 1);
  }
  return tile_of(sizes.groups, {window.end_row(), matrices.rows}, row - earlier_tiles);
}

// The same for the weight gradient, where every group has the same tiles.
__device__ __forceinline__ Tile find_gradient_tile(const Matrices& matrices, const GroupSizes& sizes) {
  const TileGrid grid(matrices, sizes.groups, true);
  const unsigned group_tiles = grid.tiles();
  const int group = blockIdx.x / group_tiles;
  const auto [row, column] = grid.place(blockIdx.x % group_tiles);
  GroupWindow window;
  while (window.first_group + kLanes <= group) window.advance(sizes, matrices.rows);
  return {group, rows_in_lane(window, group % kLanes), static_cast<int>(row * kTileSide),
          static_cast<int>(column * kTileSide)};
}

}  // namespace kernel_grid::grouped_gemm::ampere
