// Turns the sorted order of the (token, slot) pairs into row_id_map.
#pragma once

#include "kernels/grouped_gemm/permute/args.h"
#include "kernels/runtime/device/launch.cuh"

namespace kernel_grid::grouped_gemm {

template <class Config>
__global__ void invert_kernel(const InvertArgs args) {
  const int64_t position = int64_t{blockIdx.x} * Config::threads + threadIdx.x;
  if (position >= args.tokens * args.slots) return;
  const int32_t pair = args.order[position];
  args.row_id_map[pair % args.slots * args.tokens + pair / args.slots] = position < args.kept ? position : -1;
}

template <class Config>
cudaError_t launch_invert(const InvertArgs& args, cudaStream_t stream) {
  const dim3 grid(ceil_div(int64_t{args.tokens} * args.slots, Config::threads));
  return launch_kernel<invert_kernel<Config>>({.grid = grid, .block = Config::threads, .stream = stream}, args);
}

}  // namespace kernel_grid::grouped_gemm
