// Sums each token's permuted rows, with weights. A thread owns a packet of the token's row, loads it from several
// slots at once, adds in float32 in slot order, and rounds once.
#pragma once

#include <algorithm>

#include "kernels/grouped_gemm/permute/args.h"
#include "kernels/grouped_gemm/permute/packets.cuh"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/shared/routing/row_blocks.cuh"

namespace kernel_grid::grouped_gemm {

template <class Config, int N>
__global__ void __launch_bounds__(routing::kRowBlockThreads) combine_kernel(const CombineArgs args) {
  using Element = typename Config::Element;
  constexpr int kBatch = Config::slots_in_flight;
  const auto& [map, weights, permuted_rows, width] = args.routing;
  const int64_t token = routing::this_row();
  wait_and_admit_next_kernel();
  if (token >= map.tokens) return;

  for (int64_t column = (blockIdx.y * blockDim.x + threadIdx.x) * N; column < width;
       column += gridDim.y * blockDim.x * N) {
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

      // The branch on their type comes after those loads, so that it does not hold them up.
      float factors[kBatch];
      weights.visit([&](const auto* values) {
#pragma unroll
        for (int i = 0; i < kBatch; ++i) {
          factors[i] = values && first + i < map.slots ? to_float(values[token * map.slots + first + i]) : 1.0f;
        }
      });
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
#pragma unroll
        for (int j = 0; j < N; ++j) sum[j] = present[i] ? sum[j] + factors[i] * values[i][j] : sum[j];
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
    auto [grid, block] = routing::row_blocks(args.routing.map.tokens, args.routing.width / N);
    // Too few blocks to fill a GPU would wait for one packet after another, so several then share a row.
    constexpr unsigned kFewBlocks = 512;
    if (grid.x < kFewBlocks) grid.y = std::clamp<int64_t>(ceil_div(args.routing.width / N, block.x), 1, kFewBlocks);
    return launch_kernel<combine_kernel<Config, N>>(
        {.grid = grid, .block = block, .stream = stream, .dependent_launch = kCanStartEarly<Config>}, args);
  };
  return with_widest_packet<typename Config::Element>(args.routing.width, launch, args.permuted, args.tokens);
}

}  // namespace kernel_grid::grouped_gemm
