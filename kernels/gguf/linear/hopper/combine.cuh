// Adds the partial sums of a product that was split along its columns, in a fixed order, and the bias.
#pragma once

#include "kernels/gguf/linear/args.h"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/packet.cuh"

namespace kernel_grid::gguf::hopper {

// A thread takes two adjacent outputs of one token. The grid is [outputs, token].
template <class Config>
__global__ void __launch_bounds__(Config::threads) gguf_linear_combine_kernel(const HopperArgs args) {
  const Product& product = args.product;
  const int row = 2 * (blockIdx.x * Config::threads + threadIdx.x);
  wait_and_admit_next_kernel();
  if (row >= product.outputs) return;

  const int64_t place = int64_t{blockIdx.y} * product.outputs + row;
  float even = product.bias_of(row), odd = product.bias_of(row + 1);
#pragma unroll 8
  for (int split = 0; split < args.splits; ++split) {
    const auto sums = load_floats<2>(args.partial_sums + split * product.tokens * product.outputs + place);
    even += sums[0];
    odd += sums[1];
  }
  static_cast<uint32_t*>(product.out)[place / 2] =
      product.dtype == DType::kFloat16 ? round_pair<Float16>(even, odd) : round_pair<BFloat16>(even, odd);
}

template <class Config>
cudaError_t launch_combine(const HopperArgs& args, cudaStream_t stream) {
  const dim3 grid(ceil_div(args.product.outputs, 2 * Config::threads), args.product.tokens);
  return launch_kernel<gguf_linear_combine_kernel<Config>>(
      {.grid = grid, .block = dim3(Config::threads), .stream = stream, .dependent_launch = true}, args);
}

}  // namespace kernel_grid::gguf::hopper
