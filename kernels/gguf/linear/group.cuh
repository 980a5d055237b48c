// Gathers the tokens that chose the same expert into tiles, so that they share the decoding of its weights.
//
// An expert's tokens keep their order, because the order of a token's sum depends on its place in the tile. Where an
// expert's tiles lie is left to atomics, and changes no result.
#pragma once

#include "kernels/gguf/linear/args.h"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid::gguf {

// One block.
template <class Config>
__global__ void __launch_bounds__(Config::threads) gguf_linear_group_kernel(const DirectArgs args) {
  // First each expert's number of tokens, and then its next free place. Ids out of range count as one more expert.
  __shared__ int counters[DirectArgs::kMaxGroupedExperts + 1];
  __shared__ int places_taken;
  const Product& product = args.product;
  const auto for_each = [](int count, auto body) {
    for (int i = threadIdx.x; i < count; i += Config::threads) body(i);
    __syncthreads();
  };

  if (threadIdx.x == 0) places_taken = 0;
  for_each(product.experts + 1, [&](int expert) { counters[expert] = 0; });
  for_each(args.tiles * args.tile_tokens, [&](int place) { args.tile_members[place] = -1; });
  for_each(product.tokens, [&](int token) { atomicAdd(&counters[product.expert_of(token)], 1); });
  for_each(product.experts + 1, [&](int expert) {
    counters[expert] = atomicAdd(&places_taken, round_up(counters[expert], args.tile_tokens));
  });

  for (int first = 0; first < product.tokens; first += Config::threads) {
    const int token = first + threadIdx.x, expert = token < product.tokens ? product.expert_of(token) : -1;
    const uint32_t peers = __match_any_sync(warp::kAllLanes, expert);
    const int rank = warp::count_below(peers);
    int start = 0;
    // The warps take their places one after the other.
    for (int turn = 0; turn < Config::threads / warp::kLanes; ++turn) {
      if (turn == threadIdx.x / warp::kLanes && rank == 0 && expert >= 0) {
        start = counters[expert];
        counters[expert] = start + __popc(peers);
      }
      __syncthreads();
    }
    start = warp::broadcast(start, __ffs(peers) - 1);
    if (expert >= 0) args.tile_members[start + rank] = token;
  }
}

template <class Config>
cudaError_t launch_group(const DirectArgs& args, cudaStream_t stream) {
  return launch_kernel<gguf_linear_group_kernel<Config>>({.grid = 1, .block = Config::threads, .stream = stream}, args);
}

}  // namespace kernel_grid::gguf
