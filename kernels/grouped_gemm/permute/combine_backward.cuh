// The gradients of combine.cuh. A warp takes one slot of one token: it scales the token's gradient into the slot's
// permuted row, and takes its dot product with that row's input. Neighbouring warps share the token, and find its
// gradient in L1. A second kernel then zeroes the permuted rows that no slot names.
#pragma once

#include "kernels/grouped_gemm/permute/args.h"
#include "kernels/grouped_gemm/permute/packets.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/routing/row_blocks.cuh"

namespace kernel_grid::grouped_gemm {

template <class Config, int N>
__global__ void __launch_bounds__(32 * Config::warps) combine_backward_kernel(const CombineBackwardArgs args) {
  using Element = typename Config::Element;
  constexpr int kBatch = Config::loads_in_flight;
  constexpr int kStride = 32 * N;
  const auto& [map, weights, permuted_rows, width] = args.routing;
  const int64_t pair = routing::this_row();
  if (pair >= map.tokens * map.slots) return;
  const int64_t token = pair / map.slots;
  const int64_t row = map.row(token, pair % map.slots);

  float dot = 0;
  if (row >= 0 && row < permuted_rows) {
    const float weight = weights.data ? weights.load(pair) : 1.0f;
    const auto* gradient = static_cast<const Element*>(args.token_gradient) + token * width;
    // Without a weight gradient the product is taken with the gradient itself, and thrown away.
    const auto* input = args.weight_gradient ? static_cast<const Element*>(args.permuted) + row * width : gradient;

    for (int64_t first = threadIdx.x * N; first < width; first += kBatch * kStride) {
      Packet<float, N> gradients[kBatch], inputs[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        // Past the end, load the first packet again: a branch here would keep the loads from overlapping.
        const int64_t column = first + i * kStride < width ? first + i * kStride : first;
        gradients[i] = load_row_packet<N>(gradient + column);
        inputs[i] = load_row_packet<N>(input + column);
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const int64_t column = first + i * kStride;
        const bool inside = column < width;
#pragma unroll
        for (int j = 0; j < N; ++j) {
          dot = inside ? dot + gradients[i][j] * inputs[i][j] : dot;
          gradients[i][j] *= weight;
        }
        if (inside && args.permuted_gradient) {
          store_row_packet(static_cast<Element*>(args.permuted_gradient) + row * width + column, gradients[i]);
        }
      }
    }
    if (args.permuted_gradient && threadIdx.x == 0) args.written[row] = 1;
  }

  dot = warp::float_sum(dot);
  if (args.weight_gradient && threadIdx.x == 0) args.weight_gradient[pair] = dot;
}

template <class Config, int N>
__global__ void __launch_bounds__(32 * Config::warps) zero_unwritten_kernel(const CombineBackwardArgs args) {
  const int64_t row = routing::this_row(), width = args.routing.width;
  if (row >= args.routing.permuted_rows || args.written[row]) return;
  auto* gradient = static_cast<typename Config::Element*>(args.permuted_gradient) + row * width;
  for (int64_t column = threadIdx.x * N; column < width; column += 32 * N) {
    store_row_packet(gradient + column, Packet<float, N>{});
  }
}

template <class Config>
cudaError_t launch_combine_backward(const CombineBackwardArgs& args, cudaStream_t stream) {
  const auto a_warp_each = [&](int64_t items) {
    return LaunchConfig{.grid = dim3(ceil_div(items, Config::warps)), .block = {32, Config::warps}, .stream = stream};
  };
  const int64_t pairs = args.routing.map.tokens * args.routing.map.slots;
  const int64_t rows = args.permuted_gradient ? args.routing.permuted_rows : 0;
  const auto launch = [&](auto elements) {
    constexpr int N = decltype(elements)::value;
    if (rows > 0) KERNEL_GRID_CUDA_TRY(cudaMemsetAsync(args.written, 0, rows, stream));
    KERNEL_GRID_CUDA_TRY((launch_kernel<combine_backward_kernel<Config, N>>(a_warp_each(pairs), args)));
    return launch_kernel<zero_unwritten_kernel<Config, N>>(a_warp_each(rows), args);
  };
  return with_widest_packet<typename Config::Element>(args.routing.width, launch, args.token_gradient, args.permuted,
                                                      args.permuted_gradient);
}

}  // namespace kernel_grid::grouped_gemm
