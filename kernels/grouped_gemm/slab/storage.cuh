#pragma once

#include "kernels/grouped_gemm/slab/args.h"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/fp8/block_scale.h"
#include "kernels/shared/sm90/barrier.cuh"
#include "kernels/shared/sm90/warpgroup.cuh"
#include "kernels/shared/sm90/wgmma.cuh"

namespace kernel_grid::grouped_gemm::slab {

// What the consumers need to know of a tile.
struct alignas(16) Tile {
  int first_row;  // of c
  int rows;       // This is zero if the block has nothing to write.
  int first_column;
  int k_blocks;  // A block is 128 bytes of k. Zero means that there is no more work.
};

// The sizes that follow from a row of the grid.
template <class Config>
struct Geometry {
  static constexpr bool kFloat8 = sizeof(typename Config::Element) == 1;
  static constexpr bool kSwiglu = Config::product == Product::kSwiglu;
  static constexpr bool kWeightGradient = Config::product == Product::kWeightGradient;

  static constexpr int kConsumers = ceil_div(Config::tile_m, sm90::kMmaRows);
  static constexpr int kThreads = (1 + kConsumers) * sm90::kWarpgroupThreads;
  static constexpr int kConsumerWarps = kConsumers * sm90::kWarpgroupWarps;
  static constexpr int kTileRows = Config::tile_m;
  static constexpr int kTileColumns = kSwiglu ? Config::tile_n / 2 : Config::tile_n;  // of c
  static constexpr int kTileDepth = sm90::kRowBytes / sizeof(typename Config::Element);

  // A tile's weights come in one or two parts. Two are the gates and the values, or have different scales, or are
  // loaded by different blocks of the cluster.
  static constexpr int kParts = kSwiglu || Config::tile_n > kScaleBlock || Config::cluster == 2 ? 2 : 1;
  static constexpr int kPartRows = Config::tile_n / kParts;

  // In FP8 the registers hold a product of at most 128 columns beside the sums, so a wider tile takes two passes.
  static constexpr int kPasses = ceil_div(Config::tile_n, kScaleBlock);
  static constexpr int kPassColumns = Config::tile_n / kPasses;

  // Whether SwiGLU gives FP8, for which a tile must hold all the results that share a scale.
  static constexpr bool kQuantizes = kFloat8 && kSwiglu && kTileColumns == kScaleBlock;

  // Whether a warp of its own copies the scales, word by word.
  static constexpr bool kScaleWarp = kFloat8 && !kWeightGradient;

  // A warp fills one box of results while TMA reads the other.
  static constexpr int kOutputBoxes = 2;
  static constexpr int kOutputBoxBytes = sm90::kWarpRows * sm90::kRowBytes;
};

template <class Config>
struct Storage {
  using Shape = Geometry<Config>;

  // Where a tile has less than a slab, wgmma reads the start of b as the rest of a. Nobody writes out those sums.
  struct Stage {
    unsigned char a[Shape::kTileRows * sm90::kRowBytes];
    unsigned char b[Config::tile_n * sm90::kRowBytes];
  };

  struct alignas(16) Scales {
    float a[Shape::kFloat8 ? Shape::kConsumers * sm90::kMmaRows : 1];
    float b[Shape::kWeightGradient ? Config::tile_n : Shape::kParts];
  };

  alignas(sm90::kBoxAlignment) Stage stages[Config::stages];
  unsigned char output[Shape::kTileRows / sm90::kWarpRows * Shape::kOutputBoxes * Shape::kOutputBoxBytes];
  Scales scales[Config::stages];
  Tile tiles[Config::stages];  // It is valid in the stage that holds a tile's first block.
  sm90::Barrier filled[Config::stages];
  sm90::Barrier released[Config::stages];

  // Every thread of the block must call it.
  __device__ void initialize() {
    static_assert(sizeof(Storage) <= sm90::kMaxSharedBytes, "the stages do not fit in shared memory");
    if (threadIdx.x < Config::stages) {
      filled[threadIdx.x].initialize(Shape::kScaleWarp ? 1 + warp::kLanes : 1);
      released[threadIdx.x].initialize(Shape::kConsumerWarps * (warp::kLanes + Config::cluster - 1));
    }
    sm90::publish_barriers<Config::cluster>();
  }
};

}  // namespace kernel_grid::grouped_gemm::slab
