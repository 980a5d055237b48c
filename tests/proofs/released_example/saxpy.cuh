#pragma once

#include "saxpy.h"

namespace saxpy {

template <class Config>
__global__ void __launch_bounds__(Config::threads) saxpy_kernel(Args args) {
  const int64_t i = int64_t{blockIdx.x} * Config::threads + threadIdx.x;
  if (i < args.count) args.y[i] += args.a * args.x[i];
}

template <class Config>
cudaError_t launch(const Args& args, cudaStream_t stream) {
  saxpy_kernel<Config><<<(args.count + Config::threads - 1) / Config::threads, Config::threads, 0, stream>>>(args);
  return cudaGetLastError();
}

}  // namespace saxpy
