#pragma once

#include <cutlass/arch/barrier.h>

#include <cutlass/pipeline/sm90_pipeline.hpp>

#include "kernels/grouped_gemm/gmm/hopper/tensor_maps.h"
#include "kernels/grouped_gemm/gmm/hopper/tiling.h"

namespace kernel_grid::grouped_gemm::hopper {

constexpr int kWarpgroupThreads = 128;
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
using Cursor = cutlass::PipelineState<Config::stages>;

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

  // The swizzle repeats every 1024 bytes.
  alignas(1024) Stage stages[Config::stages];
  alignas(1024) Element output[kConsumers][2][kBox * kBox];

  cutlass::arch::ClusterTransactionBarrier filled[Config::stages];
  cutlass::arch::ClusterBarrier released[Config::stages];  // by every consumer warp of the cluster
  cutlass::arch::ClusterTransactionBarrier ticket_sent[kTickets];
  Tile tiles[Config::stages];  // valid in the stage that holds a tile's first block
  uint32_t tickets[kTickets];

  __device__ void initialize() {
    for (auto& barrier : filled) barrier.init(1);
    for (auto& barrier : released) barrier.init(kClusterBlocks * kConsumers * 4);
    for (auto& barrier : ticket_sent) barrier.init(1);
    cutlass::arch::fence_barrier_init();
  }
};

}  // namespace kernel_grid::grouped_gemm::hopper
