// The steps by which a producer warp fills the stages, whichever way its kernel finds the tiles.
#pragma once

#include "kernels/grouped_gemm/slab/storage.cuh"
#include "kernels/shared/sm90/copy.cuh"

namespace kernel_grid::grouped_gemm::slab {

template <class Config>
using Cursor = sm90::Cursor<Config::stages>;

// One block of k of a tile's operands. Coordinates are those of the maps.
struct OperandBoxes {
  const CUtensorMap& a;
  const CUtensorMap& b;
  int a_row;
  int3 b_at[2];  // for each part
  bool shares_weights;
  sm90::Eviction b_eviction;
};

// Starts the copies of one stage, which is free. The barrier also expects `more_bytes`. One thread calls it.
template <class Config>
__device__ __forceinline__ void load_operands(const OperandBoxes& boxes, const Tile& tile, int more_bytes, int index,
                                              Storage<Config>& storage) {
  using Shape = Geometry<Config>;
  constexpr int kPartBytes = Shape::kPartRows * sm90::kRowBytes;
  auto& stage = storage.stages[index];
  sm90::Barrier& filled = storage.filled[index];
  if (Config::cluster == 2 && tile.rows == 0) return filled.arrive();

  const int a_rows = round_up(tile.rows, Config::box_rows);
  filled.arrive_and_expect((a_rows + Config::tile_n) * sm90::kRowBytes + more_bytes);
  if (Config::cluster == 2 && boxes.shares_weights) {
    const int part = blockIdx.x % 2;
    sm90::load_box_for_pair(stage.b + part * kPartBytes, boxes.b, part == 0 ? boxes.b_at[0] : boxes.b_at[1], filled);
  } else {
#pragma unroll
    for (int part = 0; part < Shape::kParts; ++part) {
      sm90::load_box(stage.b + part * kPartBytes, boxes.b, boxes.b_at[part], filled, boxes.b_eviction);
    }
  }
  // The slab's other rows keep what they held. They only make rows of sums that nobody writes out.
#pragma unroll 1
  for (int row = 0; row < a_rows; row += Config::box_rows) {
    sm90::load_box(stage.a + row * sm90::kRowBytes, boxes.a, {boxes.b_at[0].x, boxes.a_row + row, 0}, filled);
  }
}

// Announces a tile, and has one lane call load(k_block, stage) for each of its blocks. A whole warp calls it.
template <class Config, class Load>
__device__ __forceinline__ void produce_tile(const Tile& tile, Cursor<Config>& cursor, Storage<Config>& storage,
                                             Load load) {
#pragma unroll 1
  for (int k_block = 0; k_block < tile.k_blocks; ++k_block, ++cursor) {
    storage.released[cursor.index].wait(cursor.parity);
    if (sm90::elect_lane()) {
      if (k_block == 0) storage.tiles[cursor.index] = tile;
      load(k_block, cursor.index);
    }
    __syncwarp();
  }
}

// Tells the consumers that there is no more work.
template <class Config>
__device__ __forceinline__ void stop_consumers(Cursor<Config> cursor, Storage<Config>& storage) {
  storage.released[cursor.index].wait(cursor.parity);
  if (sm90::elect_lane()) {
    storage.tiles[cursor.index] = {};
    storage.filled[cursor.index].arrive();
  }
  // This block's shared memory must live until the other block has sent its last release.
  for (int i = 1; Config::cluster > 1 && i < Config::stages; ++i) {
    ++cursor;
    storage.released[cursor.index].wait(cursor.parity);
  }
}

}  // namespace kernel_grid::grouped_gemm::slab
