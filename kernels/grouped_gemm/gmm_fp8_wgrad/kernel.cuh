// The FP8 weight gradient for sm_90a. It has the consumers of slab/kernel.cuh, and a producer of its own, because each
// expert's operands are separate tensors, and its tokens run along k.
#pragma once

#include "kernels/grouped_gemm/gmm_fp8_wgrad/args.h"
#include "kernels/grouped_gemm/slab/kernel.cuh"

namespace kernel_grid::grouped_gemm {

struct WgradMaps {
  slab::OperandMaps experts[WgradArgs::kMaxExperts];
};

template <class Config>
__device__ __forceinline__ void produce_wgrad(const WgradMaps& maps, const WgradArgs& args,
                                              slab::Storage<Config>& storage) {
  using Shape = slab::Geometry<Config>;
  static_assert(Shape::kTileRows == kScaleBlock && Config::tile_n == 2 * kScaleBlock,
                "a tile must be whole, or lack only its second block of columns");
  const slab::Tiling<Config::cluster, Config::band> tiling{
      static_cast<unsigned>(args.rows / Shape::kTileRows),
      ceil_div(static_cast<unsigned>(args.c.columns), Config::tile_n)};
  wait_and_admit_next_kernel();
  auto cursor = slab::Cursor<Config>::for_producer();
  // The experts come largest first, and their units are dealt back and forth, so that the clusters get equal shares.
  const unsigned clusters = gridDim.x / Config::cluster;
  for (unsigned round_start = 0, turn = blockIdx.x / Config::cluster; round_start + turn < args.count * tiling.units();
       round_start += clusters, turn = clusters - 1 - turn) {
    const unsigned unit = round_start + turn;
    const WgradExpert& expert = args.experts[unit / tiling.units()];
    const slab::OperandMaps& operands = maps.experts[unit / tiling.units()];
    const slab::TilePlace place = tiling.place(unit % tiling.units(), blockIdx.x % Config::cluster);
    const int row = place.row * Shape::kTileRows, column = place.column * Config::tile_n;
    const slab::Tile tile{expert.first_row + row, row < args.rows ? Shape::kTileRows : 0, column,
                          expert.tokens / kScaleBlock};
    const int a_scale_bytes = Shape::kTileRows * sizeof(float);
    const int b_scale_bytes = min(Config::tile_n, args.c.columns - column) * sizeof(float);

    slab::produce_tile(tile, cursor, storage, [&](int k_block, int stage) {
      const int k = k_block * kScaleBlock;
      const slab::OperandBoxes boxes{operands.a,
                                     operands.b,
                                     row,
                                     {{k, column, 0}, {k, column + Shape::kPartRows, 0}},
                                     place.shares_weights,
                                     sm90::Eviction::kNormal};
      slab::load_operands(boxes, tile, a_scale_bytes + b_scale_bytes, stage, storage);
      if (tile.rows == 0) return;
      auto& scales = storage.scales[stage];
      sm90::load_bytes(scales.a, expert.a_scales + int64_t{k_block} * args.rows + row, a_scale_bytes,
                       storage.filled[stage]);
      sm90::load_bytes(scales.b, expert.b_scales + int64_t{k_block} * args.c.columns + column, b_scale_bytes,
                       storage.filled[stage]);
    });
  }
  slab::stop_consumers(cursor, storage);
}

template <class Config>
__global__ void __launch_bounds__(slab::Geometry<Config>::kThreads, 1)
    wgrad_kernel(const __grid_constant__ slab::Destination destination, const __grid_constant__ WgradArgs args,
                 const __grid_constant__ WgradMaps maps) {
  extern __shared__ __align__(sm90::kBoxAlignment) unsigned char shared_memory[];
  auto& storage = *reinterpret_cast<slab::Storage<Config>*>(shared_memory);
  storage.initialize();
  slab::run_roles(destination, storage, [&](int warp) {
    if (warp == 0) produce_wgrad(maps, args, storage);
  });
}

template <class Config>
cudaError_t launch_wgrad(const WgradArgs& args, cudaStream_t stream) {
  WgradMaps maps{};
  for (int i = 0; i < args.count; ++i) {
    const WgradExpert& expert = args.experts[i];
    KERNEL_GRID_CUDA_TRY(
        sm90::encode_matrices(&maps.experts[i].a, expert.a, 1, expert.tokens, args.rows, 1, Config::box_rows));
    KERNEL_GRID_CUDA_TRY(sm90::encode_matrices(&maps.experts[i].b, expert.b, 1, expert.tokens, args.c.columns, 1,
                                               slab::Geometry<Config>::kPartRows));
  }
  slab::Destination destination{.c = args.c, .accumulate = args.accumulate};
  KERNEL_GRID_CUDA_TRY(slab::encode_output(&destination, args.c_rows));
  return launch_kernel<wgrad_kernel<Config>>(slab::persistent_launch<Config>(args.multiprocessors, stream), destination,
                                             args, maps);
}

}  // namespace kernel_grid::grouped_gemm
