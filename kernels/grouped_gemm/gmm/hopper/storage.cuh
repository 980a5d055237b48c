#pragma once

#include "kernels/grouped_gemm/gmm/hopper/tensor_maps.h"
#include "kernels/grouped_gemm/gmm/hopper/tiling.h"
#include "kernels/shared/sm90/barrier.cuh"
#include "kernels/shared/sm90/swizzle.h"
#include "kernels/shared/sm90/warpgroup.cuh"

namespace kernel_grid::grouped_gemm::hopper {

using sm90::kWarpgroupThreads;

constexpr int kConsumers = 2;  // warpgroups, each with 64 of a tile's 128 along m
constexpr int kTileK = kBox;

// What the consumers need to know of a tile.
struct Tile {
  int group;
  int m;
  int n;          // where n runs along tokens, a row of the whole matrix
  int extent;     // along n
  int k_blocks;   // zero once there is no more work
  int k_padding;  // zeros at the start of the first block
};

// Whether the groups cut k, as in the weight gradient, or n.
template <class Config>
constexpr bool kRaggedK = Config::transpose == Transpose::kA;

template <class Config>
constexpr bool kSwiglu = Config::epilogue == Epilogue::kSwiglu;

template <class Config>
using Cursor = sm90::Cursor<Config::stages>;

template <class Config>
struct Storage {
  using Element = typename Config::Element;

  // The first block of a cluster sends a ticket for each unit. It cannot get more than `stages`
  // units ahead of the second, since it reuses a stage only when both have released it, so a ring
  // of this length needs no acknowledgements.
  static constexpr int kTickets = Config::stages + 2;

  struct Stage {
    Element m_operand[kConsumers][kBox * kTileK];
    Element n_operand[Config::tile_n * kTileK];
  };

  alignas(sm90::kBoxAlignment) Stage stages[Config::stages];
  alignas(sm90::kBoxAlignment) Element output[kConsumers][2][kBox * kBox];

  sm90::Barrier filled[Config::stages];
  sm90::Barrier released[Config::stages];  // by every consumer warp of the cluster
  sm90::Barrier ticket_sent[kTickets];
  Tile tiles[Config::stages];  // valid in the stage that holds a tile's first block
  uint32_t tickets[kTickets];

  // Every thread of the cluster must call it.
  __device__ void initialize() {
    if (threadIdx.x == 0) {
      for (auto& barrier : filled) barrier.initialize(1);
      for (auto& barrier : released) barrier.initialize(kClusterBlocks * kConsumers * sm90::kWarpgroupWarps);
      for (auto& barrier : ticket_sent) barrier.initialize(1);
    }
    sm90::publish_barriers<kClusterBlocks>();
  }
};

}  // namespace kernel_grid::grouped_gemm::hopper
