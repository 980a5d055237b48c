// The first step of the layer. A block reads one token, finds the rows of its pairs, and writes it to each of them,
// as it is or quantized.
#pragma once

#include <algorithm>

#include "kernels/grouped_gemm/moe/quantize.cuh"
#include "kernels/grouped_gemm/moe/routes.cuh"

namespace kernel_grid::grouped_gemm {

// Writes a packet of a token to its rows. All lanes call it, since 16 share a scale, also past the token's end.
template <class Config, class Element, int N>
__device__ __forceinline__ void spread_packet(const SpreadArgs& args, const Packet<Element, N>& packet, int64_t column,
                                              const int* rows) {
  const auto store = [&]<class Codes>(Codes codes) {
    constexpr int kElementBytes = sizeof(Codes) / N;
    for (int slot = 0; slot < args.routes.slots && column < args.width; ++slot) {
      auto* target = static_cast<char*>(args.rows) + (int64_t{rows[slot]} * args.width + column) * kElementBytes;
      if (rows[slot] >= 0) *reinterpret_cast<Codes*>(target) = codes;
    }
  };
  if constexpr (Config::quantize) {
    constexpr int kBlockLanes = QuantizedPacket::kBlockLanes;
    const QuantizedPacket quantized = quantize_packet(packet);
    store(quantized.codes);
    for (int slot = threadIdx.x % kBlockLanes; slot < args.routes.slots && column < args.width; slot += kBlockLanes) {
      if (rows[slot] >= 0) *args.scales.at(rows[slot], column / kScaleBlock) = quantized.scale;
    }
  } else {
    store(std::bit_cast<uint4>(packet));
  }
}

// With few pairs, the blocks after the tokens' count the experts. Blocks along y share the columns of a token.
template <class Config>
__global__ void __launch_bounds__(kRouteThreads) spread_kernel(const SpreadArgs args) {
  using Element = typename Config::Element;
  constexpr int N = kPacketElements<Element>;
  const int stride = gridDim.y * kRouteThreads * N, first_column = blockIdx.y * kRouteThreads * N;
  extern __shared__ int experts[];
  __shared__ int rows[PairRoutes::kMaxSlots];
  const PairRoutes& routes = args.routes;
  const int token = blockIdx.x;
  wait_and_admit_next_kernel();

  // These loads are in flight while the rows are found.
  Packet<Element, N> packets[Config::packets] = {};
  const auto load = [&](int64_t first) {
#pragma unroll
    for (int i = 0; i < Config::packets; ++i) {
      if (const int64_t column = first + i * stride + threadIdx.x * N; column < args.width) {
        packets[i] = load_packet<N>(static_cast<const Element*>(args.tokens) + int64_t{token} * args.width + column);
      }
    }
  };
  if (token >= routes.tokens && blockIdx.y > 0) return;
  if (token < routes.tokens) load(first_column);

  if (routes.chunk_starts == nullptr) read_experts(routes, experts);
  if (token >= routes.tokens) return count_experts(routes, experts, (token - routes.tokens) * kRouteThreads);
  for (int slot = warp::index(); slot < routes.slots; slot += kRouteWarps) {
    const int pair = token * routes.slots + slot;
    const int row = routes.chunk_starts ? row_from_ranks(routes, pair) : row_from_experts(routes, experts, pair);
    if (warp::lane() == 0) rows[slot] = row;
    if (warp::lane() == 0 && blockIdx.y == 0) routes.rows[pair] = row;
  }
  __syncthreads();

  for (int64_t first = first_column; first < args.width; load(first += Config::packets * stride)) {
#pragma unroll
    for (int i = 0; i < Config::packets; ++i) {
      const int64_t column = first + i * stride;
      if (column < args.width) spread_packet<Config>(args, packets[i], column + threadIdx.x * N, rows);
    }
  }
}

template <class Config>
cudaError_t launch_spread(const SpreadArgs& args, cudaStream_t stream) {
  const PairRoutes& routes = args.routes;
  const auto blocks = [&](dim3 grid, size_t shared_bytes = 0) {
    return LaunchConfig{.grid = grid,
                        .block = kRouteThreads,
                        .shared_bytes = shared_bytes,
                        .stream = stream,
                        .dependent_launch = kCanStartEarly<Config>};
  };
  if (routes.chunk_starts == nullptr) {
    const int counting_blocks = ceil_div(routes.experts, kRouteThreads);
    // Few tokens leave multiprocessors free, so a thread then takes one packet where it would take several in turn.
    constexpr int kFewTokens = 64;
    const int passes = ceil_div(args.width, kRouteThreads * kPacketElements<typename Config::Element>);
    const dim3 grid(routes.tokens + counting_blocks,
                    routes.tokens <= kFewTokens ? std::clamp(passes, 1, Config::packets) : 1);
    return launch_kernel<spread_kernel<Config>>(blocks(grid, routes.pairs() * sizeof(int)), args);
  }
  KERNEL_GRID_CUDA_TRY(launch_kernel<rank_pairs_kernel<Config>>(blocks(routes.chunks()), routes));
  KERNEL_GRID_CUDA_TRY(launch_kernel<add_chunks_kernel<Config>>(blocks(routes.experts), routes));
  return launch_kernel<spread_kernel<Config>>(blocks(routes.tokens), args);
}

}  // namespace kernel_grid::grouped_gemm
