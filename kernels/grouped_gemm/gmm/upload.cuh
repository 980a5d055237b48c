// Copies group sizes from the host to device memory. They travel as kernel arguments because a copy from pageable
// memory may wait for the stream, and a graph would read that memory again at each replay.
#pragma once

#include "kernels/grouped_gemm/gmm/upload_args.h"
#include "kernels/runtime/device/launch.cuh"

namespace kernel_grid::grouped_gemm {

template <class Config>
__global__ void upload_kernel(const __grid_constant__ UploadArgs args) {
  for (int i = threadIdx.x; i < args.sizes.groups; i += Config::threads) args.target[i] = args.sizes.inline_sizes[i];
}

template <class Config>
cudaError_t launch_upload(const UploadArgs& args, cudaStream_t stream) {
  return launch_kernel<upload_kernel<Config>>({.grid = 1, .block = Config::threads, .stream = stream}, args);
}

}  // namespace kernel_grid::grouped_gemm
