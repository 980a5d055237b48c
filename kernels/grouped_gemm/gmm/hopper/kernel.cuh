// The grouped GEMM for sm_90a: a persistent, warp-specialized kernel for 16-bit types.
// Where the groups are small and the weights run along k, slab/kernel.cuh or gemv/product.cuh takes its place.
//
// wgmma is fixed at 64 along m but has many widths along n. So where the groups cut the rows of c,
// the kernel computes the transpose, with the weights along m and the tokens along n, and picks a
// width for each tile (tiling.h). In the weight gradient the groups cut k, and TMA pads each with
// zeros (tensor_maps.h). No descriptor changes while the kernel runs.
//
// Tiles differ in cost, so clusters draw them from a counter. In each block one warp finds the tile
// and loads its operands (producer.cuh), and two warpgroups multiply them (consumer.cuh) while
// they write out the tile before (writer.cuh).
#pragma once

#include "kernels/grouped_gemm/gmm/hopper/consumer.cuh"
#include "kernels/grouped_gemm/gmm/hopper/producer.cuh"
#include "kernels/runtime/device/launch.cuh"

namespace kernel_grid::grouped_gemm::hopper {

constexpr int kThreads = (1 + kConsumers) * kWarpgroupThreads;

template <class Config>
__global__ void __cluster_dims__(kClusterBlocks) __launch_bounds__(kThreads, 1)
    gmm_kernel(const __grid_constant__ TensorMaps maps, const __grid_constant__ Matrices matrices,
               const __grid_constant__ GroupSizes sizes, uint32_t* tickets_drawn, bool keep_unowned_rows) {
  extern __shared__ __align__(sm90::kBoxAlignment) unsigned char shared_memory[];
  auto& storage = *reinterpret_cast<Storage<Config>*>(shared_memory);
  storage.initialize();

  const int warpgroup = warp::index() / sm90::kWarpgroupWarps;
  if (warpgroup == 0) {
    sm90::keep_producer_registers();
    if (warp::index() == 0) {
      produce<Config>(maps, matrices, sizes, tickets_drawn, storage);
    } else if (!kRaggedK<Config> && !keep_unowned_rows) {
      constexpr int kSpare = kWarpgroupThreads - kLanes;
      zero_unowned_rows(matrices, sizes, blockIdx.x * kSpare + threadIdx.x - kLanes, gridDim.x * kSpare);
    }
  } else {
    sm90::take_consumer_registers();
    consume<Config>(maps, matrices, warpgroup - 1, storage);
  }
}

template <class Config>
cudaError_t launch(const Params& params, cudaStream_t stream) {
  constexpr int kSharedBytes = sizeof(Storage<Config>);
  static_assert(kSharedBytes <= sm90::kMaxSharedBytes, "the stages do not fit in shared memory");
  auto* tickets_drawn = static_cast<uint32_t*>(params.workspace);
  KERNEL_GRID_CUDA_TRY(cudaMemsetAsync(tickets_drawn, 0, sizeof(*tickets_drawn), stream));
  TensorMaps maps{};
  KERNEL_GRID_CUDA_TRY(
      make_tensor_maps(params.matrices, params.sizes.groups, Config::transpose, Config::epilogue, &maps));

  const dim3 grid(params.multiprocessors / kClusterBlocks * kClusterBlocks);
  return launch_kernel<gmm_kernel<Config>>(
      {.grid = grid, .block = kThreads, .shared_bytes = kSharedBytes, .stream = stream}, maps, params.matrices,
      params.sizes, tickets_drawn, params.keep_unowned_rows);
}

}  // namespace kernel_grid::grouped_gemm::hopper
