// Sums each token's permuted rows, with weights. A thread owns a packet of the token's row, loads it from several
// slots at once, adds in float32 in slot order, and rounds once.
#pragma once

#include "kernels/grouped_gemm/permute/args.h"
#include "kernels/grouped_gemm/permute/packets.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/shared/routing/row_blocks.cuh"

namespace kernel_grid::grouped_gemm {

template <class Config, int N>
__global__ void __launch_bounds__(routing::kRowBlockThreads) combine_kernel(const CombineArgs args) {
  using Element = typename Config::Element;
  constexpr int kBatch = Config::slots_in_flight;
  const auto& [map, weights, permuted_rows, width] = args.routing;
  const int64_t token = routing::this_row();
  if (token >= map.tokens) return;

  for (int64_t column = threadIdx.x * N; column < width; column += blockDim.x * N) {
    Packet<float, N> sum = {};
    for (int64_t first = 0; first < map.slots; first += kBatch) {
      int64_t rows[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) rows[i] = first + i < map.slots ? map.row(token, first + i) : -1;

      // No branch between the loads, so that they overlap: an absent slot reads row 0 and is left out of the sum.
      bool present[kBatch];
      Packet<float, N> values[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        present[i] = rows[i] >= 0 && rows[i] < permuted_rows;
        values[i] = load_row_packet<N>(static_cast<const Element*>(args.permuted) + (present[i] ? rows[i] : 0) * width +
                                       column);
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const float weight = present[i] && weights ? weights[token * map.slots + first + i] : 1.0f;
#pragma unroll
        for (int j = 0; j < N; ++j) sum[j] = present[i] ? sum[j] + weight * values[i][j] : sum[j];
      }
    }
    store_row_packet(static_cast<Element*>(args.tokens) + token * width + column, sum);
  }
}

// The permuted matrix must have a row.
template <class Config>
cudaError_t launch_combine(const CombineArgs& args, cudaStream_t stream) {
  const auto launch = [&](auto elements) {
    constexpr int N = decltype(elements)::value;
    const auto [grid, block] = routing::row_blocks(args.routing.map.tokens, args.routing.width / N);
    return launch_kernel<combine_kernel<Config, N>>({.grid = grid, .block = block, .stream = stream}, args);
  };
  return with_widest_packet<typename Config::Element>(args.routing.width, launch, args.permuted, args.tokens);
}

}  // namespace kernel_grid::grouped_gemm
