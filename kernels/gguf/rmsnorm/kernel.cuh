// RMS normalization. A block takes one row at a time: it sums the squares in float32, then reads the row again, from
// the cache, and scales it.
#pragma once

#include "kernels/gguf/rmsnorm/args.h"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid::gguf {

// A thread moves packets of N elements. The block is any number of warps.
template <class Config, class Weight, int N>
__global__ void __launch_bounds__(Config::max_threads) gguf_rmsnorm_kernel(const RmsNormArgs args) {
  using Element = typename Config::Element;
  __shared__ float warp_sums[Config::max_threads / warp::kLanes];
  const unsigned lane = threadIdx.x % warp::kLanes;

  for (int64_t row = blockIdx.x; row < args.rows; row += gridDim.x) {
    const Element* __restrict__ x = static_cast<const Element*>(args.x) + row * args.x_stride;
    const Weight* __restrict__ weight = static_cast<const Weight*>(args.weight);
    Element* __restrict__ out = static_cast<Element*>(args.out) + row * args.width;

    float squares = 0;
#pragma unroll 2
    for (int64_t i = threadIdx.x * N; i < args.width; i += blockDim.x * N) {
      const auto values = load_floats<N>(x + i);
#pragma unroll
      for (int k = 0; k < N; ++k) squares += values[k] * values[k];
    }
    squares = warp::float_sum(squares);
    if (lane == 0) warp_sums[threadIdx.x / warp::kLanes] = squares;
    __syncthreads();
    squares = warp::float_sum(lane < blockDim.x / warp::kLanes ? warp_sums[lane] : 0);
    __syncthreads();  // every warp has read the sums before the next row replaces them

    const float scale = rsqrtf(squares / args.width + args.eps);
#pragma unroll 2
    for (int64_t i = threadIdx.x * N; i < args.width; i += blockDim.x * N) {
      auto values = load_floats<N>(x + i);
      const auto weights = load_floats<N>(weight + i);
#pragma unroll
      for (int k = 0; k < N; ++k) values[k] = values[k] * scale * weights[k];
      store_floats(out + i, values);
    }
  }
}

template <class Config, int N>
cudaError_t launch_rmsnorm_with_packets_of(const RmsNormArgs& args, cudaStream_t stream) {
  const auto kernel = args.weight_dtype == DType::kFloat32   ? gguf_rmsnorm_kernel<Config, float, N>
                      : args.weight_dtype == DType::kFloat16 ? gguf_rmsnorm_kernel<Config, Float16, N>
                                                             : gguf_rmsnorm_kernel<Config, BFloat16, N>;
  const int64_t threads = round_up(ceil_div(args.width, 2 * N), warp::kLanes);  // two loads in flight for each
  kernel<<<min(args.rows, int64_t{INT32_MAX}), min(threads, int64_t{Config::max_threads}), 0, stream>>>(args);
  return cudaGetLastError();
}

template <class Config>
cudaError_t launch_rmsnorm(const RmsNormArgs& args, cudaStream_t stream) {
  constexpr int kWide = kPacketElements<typename Config::Element>;
  const auto address = [](const void* data) { return reinterpret_cast<uintptr_t>(data); };
  const bool wide = (args.width | args.x_stride) % kWide == 0 &&
                    (address(args.x) | address(args.weight) | address(args.out)) % kPacketBytes == 0;
  return wide ? launch_rmsnorm_with_packets_of<Config, kWide>(args, stream)
              : launch_rmsnorm_with_packets_of<Config, 1>(args, stream);
}

}  // namespace kernel_grid::gguf
