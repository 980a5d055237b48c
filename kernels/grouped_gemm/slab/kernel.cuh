// The grouped product for sm_90a in which a warpgroup takes a slab of 64 tokens, against weights that run along k.
// It serves FP8 at every size, and 16-bit types where the groups are small and the job is to stream the weights.
//
// A lane holds sums of only two tokens. So FP8 needs two scales a lane for each block of k, and SwiGLU and the
// quantization of its result stay within four lanes.
//
// Blocks are persistent, and take tiles in a fixed order (scheduler.cuh), so there is no counter to clear first. One
// warp loads the operands into a ring of stages, a second the scales, and one or two warpgroups multiply them
// (consumer.cuh) and write the results (writer.cuh).
#pragma once

#include "kernels/grouped_gemm/slab/consumer.cuh"
#include "kernels/grouped_gemm/slab/scheduler.cuh"
#include "kernels/runtime/device/launch.cuh"

namespace kernel_grid::grouped_gemm::slab {

// For kSwiglu the map of b has two layers for each group: the gates and the values.
struct OperandMaps {
  CUtensorMap a;
  CUtensorMap b;
};

// The coordinates in b of one part of a tile's weights.
template <class Config>
__device__ __forceinline__ int3 weights_at(const Job& job, int part, int k_block) {
  using Shape = Geometry<Config>;
  const int k = k_block * Shape::kTileDepth;
  if constexpr (Shape::kSwiglu) return {k, job.tile.first_column, 2 * job.group + part};
  return {k, job.tile.first_column + part * Shape::kPartRows, job.group};
}

template <class Config>
__device__ __forceinline__ void produce_operands(const OperandMaps& maps, const Args& args, Storage<Config>& storage) {
  if (!args.sizes_are_settled) wait_and_admit_next_kernel();
  Scheduler<Config> scheduler(args);
  Job job = scheduler.next();
  if (args.sizes_are_settled) wait_and_admit_next_kernel();

  auto cursor = Cursor<Config>::for_producer();
  for (; job.tile.k_blocks != 0; job = scheduler.next()) {
    const auto eviction = args.streams_weights && job.only_reader ? sm90::Eviction::kFirst : sm90::Eviction::kNormal;
    produce_tile(job.tile, cursor, storage, [&](int k_block, int stage) {
      const OperandBoxes boxes{maps.a,
                               maps.b,
                               job.tile.first_row,
                               {weights_at<Config>(job, 0, k_block), weights_at<Config>(job, 1, k_block)},
                               job.shares_weights,
                               eviction};
      load_operands(boxes, job.tile, 0, stage, storage);
    });
  }
  stop_consumers(cursor, storage);
}

// The scales of a tile's rows need not be adjacent or aligned, so TMA cannot copy them.
template <class Config>
__device__ __forceinline__ void produce_scales(const Args& args, Storage<Config>& storage) {
  using Shape = Geometry<Config>;
  const int lane = warp::lane();
  if (!args.sizes_are_settled) wait_for_earlier_kernels();
  Scheduler<Config> scheduler(args);
  Job job = scheduler.next();
  wait_for_earlier_kernels();

  auto cursor = Cursor<Config>::for_producer();
  for (; job.tile.k_blocks != 0; job = scheduler.next()) {
    const float* a_scale = args.a_scales.at(job.tile.first_row + lane, 0);
    const int3 part = weights_at<Config>(job, lane % Shape::kParts, 0);
    const bool has_part = lane < Shape::kParts && part.y < args.c.columns;
    const float* b_scale =
        args.b_scales + (int64_t{part.z} * (args.c.columns / kScaleBlock) + part.y / kScaleBlock) * job.tile.k_blocks;
#pragma unroll 1
    for (int left = job.tile.k_blocks; left > 0; --left, ++cursor, ++b_scale, a_scale += args.a_scales.block_stride) {
      auto& scales = storage.scales[cursor.index];
      storage.released[cursor.index].wait(cursor.parity);
#pragma unroll
      for (int row = 0; row < Shape::kTileRows; row += kLanes) {
        if (row + lane < job.tile.rows)
          sm90::copy_word(&scales.a[row + lane], a_scale + row * args.a_scales.row_stride);
      }
      if (has_part) sm90::copy_word(&scales.b[lane], b_scale);
      storage.filled[cursor.index].arrive_after_words();
    }
  }
  // The stage that stops the consumers counts on this warp too.
  storage.released[cursor.index].wait(cursor.parity);
  sm90::wait_for_words();
  storage.filled[cursor.index].arrive();
}

template <class Config>
__global__ void __launch_bounds__(Geometry<Config>::kThreads, 1)
    slab_kernel(const __grid_constant__ OperandMaps maps, const __grid_constant__ Destination destination,
                const __grid_constant__ Args args) {
  extern __shared__ __align__(sm90::kBoxAlignment) unsigned char shared_memory[];
  auto& storage = *reinterpret_cast<Storage<Config>*>(shared_memory);
  if (threadIdx.x == kLanes) sm90::prefetch_map(maps.a), sm90::prefetch_map(maps.b);
  storage.initialize();

  run_roles(destination, storage, [&](int warp) {
    constexpr int kFirstSpare = 2 * kLanes, kSpare = sm90::kWarpgroupThreads - kFirstSpare;
    if (warp == 0) {
      produce_operands(maps, args, storage);
    } else if (warp == 1) {
      if constexpr (Geometry<Config>::kScaleWarp) produce_scales(args, storage);
    } else if (args.zero_unowned_rows) {
      wait_for_earlier_kernels();
      zero_unowned_rows(args.c.data, args.rows, args.c.row_bytes() / sizeof(uint16_t), args.sizes,
                        blockIdx.x * kSpare + threadIdx.x - kFirstSpare, gridDim.x * kSpare);
    }
  });
}

// One persistent block for each multiprocessor.
template <class Config>
LaunchConfig persistent_launch(int multiprocessors, cudaStream_t stream) {
  // A launch that starts early fills the first multiprocessors that come free. Were there room for two blocks on each,
  // half of the GPU would stay idle.
  static_assert(sizeof(Storage<Config>) > sm90::kMaxSharedBytes / 2, "a block must have its multiprocessor to itself");
  return {.grid = dim3(multiprocessors / Config::cluster * Config::cluster),
          .block = Geometry<Config>::kThreads,
          .shared_bytes = sizeof(Storage<Config>),
          .stream = stream,
          .cluster_size = Config::cluster > 1 ? Config::cluster : 0,
          .dependent_launch = true};
}

template <class Config>
cudaError_t launch(const Args& args, cudaStream_t stream) {
  using Shape = Geometry<Config>;
  constexpr int kElementBytes = sizeof(typename Config::Element);
  const int64_t layers = int64_t{args.sizes.groups} * (Shape::kSwiglu ? 2 : 1);
  OperandMaps maps;
  Destination destination{.c = args.c, .scales = args.c_scales};
  KERNEL_GRID_CUDA_TRY(
      sm90::encode_matrices(&maps.a, args.a, kElementBytes, args.depth, args.rows, 1, Config::box_rows));
  KERNEL_GRID_CUDA_TRY(
      sm90::encode_matrices(&maps.b, args.b, kElementBytes, args.depth, args.c.columns, layers, Shape::kPartRows));
  KERNEL_GRID_CUDA_TRY(encode_output(&destination, args.rows));
  return launch_kernel<slab_kernel<Config>>(persistent_launch<Config>(args.multiprocessors, stream), maps, destination,
                                            args);
}

}  // namespace kernel_grid::grouped_gemm::slab
