// Quantizes one 128 x 128 tile per block, reading it once. Each thread loads a patch, the threads agree on the largest
// magnitude of each column or of the tile, and each stores its patch's codes by rows or by columns.
#pragma once

#include "kernels/moe/quantize/patch.cuh"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"

namespace kernel_grid::moe {

inline constexpr int kPatchesDown = kScaleBlock / kPatchRows;

template <int Columns>
inline constexpr int kTileThreads = kPatchesDown * kScaleBlock / Columns;

template <class Patch, int Threads>
__device__ float largest_of_tile(const Patch& patch) {
  __shared__ uint32_t warp_largest[Threads / 32];
  uint32_t both = 0;
#pragma unroll
  for (int pair = 0; pair < Patch::kPairs; ++pair) both = __vmaxu2(both, patch.largest_magnitudes(pair));
  uint32_t largest = __reduce_max_sync(~0u, max(both & 0xFFFFu, both >> 16));
  if (threadIdx.x % 32 == 0) warp_largest[threadIdx.x / 32] = largest;
  __syncthreads();
  for (const uint32_t other : warp_largest) largest = max(largest, other);
  return Patch::element(largest, 0);
}

// Rows that are not `Aligned` are read by narrower patches, and so by more threads.
template <class Config, bool Aligned, int Columns = Aligned ? Config::columns : 2>
__global__ void __launch_bounds__(kTileThreads<Columns>, Aligned ? Config::min_blocks : 0)
    tile_quantize_kernel(const __grid_constant__ TileArgs args) {
  using Patch = TilePatch<typename Config::Input, Columns>;
  constexpr TileMode kMode = Config::mode;
  // The lanes of a warp lie along the output's rows, so that its stores fill cache lines. To transpose, a warp
  // therefore spans all the rows of the tile, and kAcross patches of each.
  constexpr int kAcross = kMode == TileMode::kWhole ? kScaleBlock / Columns : 32 / kPatchesDown;
  const int row = threadIdx.x / kAcross % kPatchesDown * kPatchRows;
  const int column = (threadIdx.x / (kAcross * kPatchesDown) * kAcross + threadIdx.x % kAcross) * Columns;

  const Tile tile = args.tile(blockIdx.x);
  wait_and_admit_next_kernel();
  Patch patch;
  patch.template load<Aligned>(args, tile, row, column);

  float multiplier = 0;
  if constexpr (kMode != TileMode::kColumnsTransposed) {
    multiplier = args.rule.multiplier(largest_of_tile<Patch, kTileThreads<Columns>>(patch));
    if (threadIdx.x < kScaleBlock) args.store_scale<kMode>(tile, threadIdx.x, 1.0f / multiplier);
  }

  const int64_t matrix_row = int64_t{tile.row} * kScaleBlock + row;
  const int matrix_column = tile.column * kScaleBlock + column;
  if constexpr (kMode == TileMode::kWhole) {
    Float8* codes = tile.matrix.codes + matrix_row * args.width + matrix_column;
#pragma unroll
    for (int i = 0; i < kPatchRows; ++i, codes += args.width) {
      store_codes<Columns>(codes, [&](int j) { return patch.at(i, j) * multiplier; });
    }
  } else {
    // The eight lanes that share these columns take one each, so that no division is done twice.
    const int own = row / kPatchRows % Columns;
    float own_multiplier = 0;
    if constexpr (kMode == TileMode::kColumnsTransposed) {
      static_assert(Columns <= kPatchesDown, "each column needs a lane");
      uint32_t own_pair = 0;
#pragma unroll
      for (int pair = 0; pair < Patch::kPairs; ++pair) {
        uint32_t largest = patch.largest_magnitudes(pair);
#pragma unroll
        for (int lanes = kAcross; lanes < 32; lanes *= 2)
          largest = __vmaxu2(largest, __shfl_xor_sync(~0u, largest, lanes));
        if (pair == own / 2) own_pair = largest;
      }
      own_multiplier = args.rule.multiplier(Patch::element(own_pair, own));
      if (row / kPatchRows < Columns && matrix_column + own < args.width) {
        args.store_scale<kMode>(tile, column + own, 1.0f / own_multiplier);
      }
    }

    const int64_t height = int64_t{tile.matrix_rows} * kScaleBlock;
    Float8* codes = tile.matrix.codes + matrix_column * height + matrix_row;
#pragma unroll
    for (int j = 0; j < Columns; ++j, codes += height) {
      if constexpr (kMode == TileMode::kColumnsTransposed) {
        multiplier = __shfl_sync(~0u, own_multiplier, j * kAcross + threadIdx.x % kAcross);
      }
      if (matrix_column + j < args.width) {
        store_codes<kPatchRows>(codes, [&](int i) { return patch.at(i, j) * multiplier; });
      }
    }
  }
}

template <class Config>
cudaError_t launch_tile(const TileArgs& args, cudaStream_t stream) {
  const auto config = [&](unsigned threads) {
    return LaunchConfig{
        .grid = dim3(args.tiles()), .block = threads, .stream = stream, .dependent_launch = kCanStartEarly<Config>};
  };
  if constexpr (Config::mode == TileMode::kColumnsTransposed) {
    if (!args.aligned) return launch_kernel<tile_quantize_kernel<Config, false>>(config(kTileThreads<2>), args);
  }
  return launch_kernel<tile_quantize_kernel<Config, true>>(config(kTileThreads<Config::columns>), args);
}

}  // namespace kernel_grid::moe
