// A stable argsort of expert ids: CUB's radix sort of (id, position) pairs.
// The workspace holds the positions, the sorted ids and CUB's scratch, in that order.
#pragma once

#include <cub/device/device_radix_sort.cuh>

#include "kernels/runtime/device/launch.cuh"
#include "kernels/shared/routing/args.h"

namespace kernel_grid::routing {

template <class Config>
__global__ void number_positions_kernel(int32_t* positions, int32_t count) {
  const int64_t i = int64_t{blockIdx.x} * Config::threads + threadIdx.x;
  if (i < count) positions[i] = static_cast<int32_t>(i);
}

template <class Config>
cudaError_t launch_sort(const SortArgs& args, cudaStream_t stream) {
  const size_t array_bytes = 2 * sizeof(int32_t) * args.count;
  size_t scratch_bytes = 0;
  const auto sort = [&](void* scratch, int32_t* sorted_ids, const int32_t* positions) {
    return cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, args.ids, sorted_ids, positions, args.order,
                                           args.count, 0, 32, stream);
  };
  if (args.workspace == nullptr) {
    KERNEL_GRID_CUDA_TRY(sort(nullptr, nullptr, nullptr));
    *args.workspace_bytes = array_bytes + scratch_bytes;
    return cudaSuccess;
  }
  if (*args.workspace_bytes < array_bytes) return cudaErrorInvalidValue;
  scratch_bytes = *args.workspace_bytes - array_bytes;

  int32_t* positions = static_cast<int32_t*>(args.workspace);
  int32_t* sorted_ids = positions + args.count;
  const dim3 grid(ceil_div(int64_t{args.count}, Config::threads));
  KERNEL_GRID_CUDA_TRY(launch_kernel<number_positions_kernel<Config>>(
      {.grid = grid, .block = Config::threads, .stream = stream}, positions, args.count));
  return sort(sorted_ids + args.count, sorted_ids, positions);
}

}  // namespace kernel_grid::routing
