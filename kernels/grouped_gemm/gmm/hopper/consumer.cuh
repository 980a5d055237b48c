#pragma once

#include "kernels/grouped_gemm/gmm/hopper/mma.cuh"
#include "kernels/grouped_gemm/gmm/hopper/writer.cuh"

namespace kernel_grid::grouped_gemm::hopper {

// The first lane releases a stage for its whole warp. Either block's producer may write to the stage, so both are told.
__device__ __forceinline__ void release(sm90::Barrier& released) {
  if (warp::lane() == 0) released.arrive(), released.arrive_in(1 - blockIdx.x % kClusterBlocks);
}

// A release orders only the reads of the lane that makes it, so that lane reads the tile for the others.
__device__ __forceinline__ Tile read_tile(const Tile& announced) {
  Tile tile{};
  if (warp::lane() == 0) tile = announced;
  const auto share = [](int value) { return __shfl_sync(warp::kAllLanes, value, 0); };
  return {share(tile.group),  share(tile.m),        share(tile.n),
          share(tile.extent), share(tile.k_blocks), share(tile.k_padding)};
}

// Multiplies a tile with the narrowest wgmma, from `Width` down, that covers its extent.
template <class Config, int Width = Config::tile_n>
__device__ __forceinline__ void multiply(const Tile& tile, int consumer, Storage<Config>& storage,
                                         Cursor<Config>& cursor, Writer<Config>& writer) {
  if constexpr (Width > Config::n_step) {
    if (tile.extent <= Width - Config::n_step) {
      return multiply<Config, Width - Config::n_step>(tile, consumer, storage, cursor, writer);
    }
  }
  float sums[Width / 2] = {};
#pragma unroll 1
  for (int k_block = 0; k_block < tile.k_blocks; ++k_block, ++cursor) {
    auto& stage = storage.stages[cursor.index];
    storage.filled[cursor.index].wait(cursor.parity);
    start_block<Config>(sums, stage.m_operand[consumer], stage.n_operand, k_block == 0 ? tile.k_padding / kMmaK : 0);

    // One box of the previous tile goes out under each block, and the rest under the last.
    while (writer.busy()) {
      writer.write_box();
      if (k_block + 1 < tile.k_blocks) break;
    }

    // The other consumer keeps the tensor cores busy meanwhile.
    sm90::finish_products(sums);
    release(storage.released[cursor.index]);
  }
  if constexpr (Config::epilogue == Epilogue::kAccumulate) {
    writer.accumulate(tile, sums);
  } else {
    writer.take(tile, sums);
  }
}

// A consumer warpgroup: multiplies the tiles that the producer announces, until it says to stop.
template <class Config>
__device__ void consume(const TensorMaps& maps, const Matrices& matrices, int consumer, Storage<Config>& storage) {
  Writer<Config> writer(maps, matrices, storage, consumer);
  Cursor<Config> cursor;
  while (true) {
    storage.filled[cursor.index].wait(cursor.parity);
    const Tile tile = read_tile(storage.tiles[cursor.index]);
    if (tile.k_blocks == 0) break;
    multiply<Config>(tile, consumer, storage, cursor, writer);
  }
  writer.finish();
}

}  // namespace kernel_grid::grouped_gemm::hopper
