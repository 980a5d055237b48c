#pragma once

#include "kernels/runtime/device/host_device.h"

// How one group's m x n product is cut into units of work for a cluster of two blocks.
//
// A tile is 128 along m. Along n the group is cut into tiles of nearly equal width, a multiple of
// `Step` and at most `MaxWidth`, so that a ragged n wastes less than one step. A unit is two tiles
// side by side along m, which share their n operand. Where one tile is left over along m, the two
// blocks take half of its width each.
//
// Units are numbered in bands of at most `Band` tiles along n, n fastest, so that the units in
// flight at one time read few distinct operands and find them in L2.
namespace kernel_grid::grouped_gemm::hopper {

constexpr int kTileM = 128;
constexpr int kClusterBlocks = 2;

struct TilePlace {
  int m;
  int n;
  int extent;      // along n; zero if this block has nothing to write
  bool multicast;  // both blocks of the cluster need the same n operand
};

// ceil_div in unsigned arithmetic, which cannot overflow here and takes fewer instructions.
KERNEL_GRID_HOST_DEVICE constexpr int divide_up(int x, int y) { return (static_cast<unsigned>(x) + y - 1) / y; }

template <int MaxWidth, int Step, int Band>
struct Tiling {
  static_assert(MaxWidth % Step == 0, "the widest tile must be a whole number of steps");

  int m_size;
  int n_size;

  KERNEL_GRID_HOST_DEVICE constexpr int units() const { return m_pairs() * n_tiles(); }

  KERNEL_GRID_HOST_DEVICE constexpr TilePlace place(unsigned unit, int block) const {
    const unsigned band_width = divide_up(n_tiles(), divide_up(n_tiles(), Band));
    const unsigned band_units = band_width * m_pairs();
    const unsigned band_start = unit / band_units * band_width;
    const unsigned in_band = unit % band_units;
    const unsigned this_band_width = smaller(band_width, n_tiles() - band_start);

    const int width = equal_part(n_size, n_tiles());
    const int m = in_band / this_band_width * kClusterBlocks * kTileM;
    const int n = (band_start + in_band % this_band_width) * width;
    const int extent = smaller(width, n_size - n);
    if (m_size - m > kTileM) return {m + block * kTileM, n, extent, true};

    const int half = smaller(equal_part(extent, kClusterBlocks), extent);
    return block == 0 ? TilePlace{m, n, half, false} : TilePlace{m, n + half, extent - half, false};
  }

  KERNEL_GRID_HOST_DEVICE constexpr int m_pairs() const { return divide_up(m_size, kClusterBlocks * kTileM); }
  KERNEL_GRID_HOST_DEVICE constexpr int n_tiles() const { return divide_up(n_size, MaxWidth); }

  static KERNEL_GRID_HOST_DEVICE constexpr int smaller(int x, int y) { return x < y ? x : y; }
  static KERNEL_GRID_HOST_DEVICE constexpr int equal_part(int size, int parts) {
    return divide_up(divide_up(size, parts), Step) * Step;
  }
};

}  // namespace kernel_grid::grouped_gemm::hopper
