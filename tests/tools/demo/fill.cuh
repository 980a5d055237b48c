#pragma once

#include "tests/tools/demo/args.h"

namespace demo {

template <class Config>
__global__ void __launch_bounds__(Config::threads) fill_kernel(Args args) {
  const int i = blockIdx.x * Config::threads + threadIdx.x;
  if (Config::checked && i >= args.count) return;
  static_cast<typename Config::Element*>(args.out)[i] = Config::order == Order::kRising ? i : args.count - i;
}

template <class Config>
cudaError_t launch_fill(const Args& args, cudaStream_t stream) {
  fill_kernel<Config><<<(args.count + Config::threads - 1) / Config::threads, Config::threads, 0, stream>>>(args);
  return cudaGetLastError();
}

}  // namespace demo
