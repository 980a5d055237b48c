// A stable counting sort of the pairs by expert. It uses no order of arrival, so every call gives the same rows.
//
// Few pairs need no launch of their own: the block that copies a token counts the pairs that come before the token's.
// Many are first ranked within chunks, and a second kernel adds up the chunks of each expert.
#pragma once

#include "kernels/grouped_gemm/moe/args.h"
#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/runtime/device/dependent_launch.cuh"

namespace kernel_grid::grouped_gemm {

inline constexpr int kRouteThreads = PairRoutes::kChunk;
inline constexpr int kRouteWarps = kRouteThreads / warp::kLanes;

// Leaves in `rows` how many earlier pairs of its chunk have a pair's expert, and in `chunk_starts` the chunk's counts.
template <class Config>
__global__ void __launch_bounds__(kRouteThreads) rank_pairs_kernel(const PairRoutes routes) {
  __shared__ __align__(16) int experts[kRouteThreads];
  wait_and_admit_next_kernel();
  const int pair = blockIdx.x * kRouteThreads + threadIdx.x;
  const int expert = experts[threadIdx.x] = routes.expert_of(pair);
  const auto count = [&](int64_t of) -> int32_t& { return routes.chunk_starts[of * gridDim.x + blockIdx.x]; };
  for (int each = threadIdx.x; each < routes.experts; each += kRouteThreads) count(each) = 0;
  __syncthreads();

  int in_earlier_warps = 0, in_chunk = 0;
#pragma unroll 1
  for (int other_warp = 0; other_warp < kRouteWarps; ++other_warp) {
    if (other_warp == threadIdx.x / warp::kLanes) in_earlier_warps = in_chunk;
#pragma unroll
    for (int i = 0; i < warp::kLanes; ++i) in_chunk += experts[other_warp * warp::kLanes + i] == expert;
  }
  const int rank = in_earlier_warps + warp::count_below(__match_any_sync(warp::kAllLanes, expert));
  if (expert == routes.experts) return;
  routes.rows[pair] = rank;
  if (rank == 0) count(expert) = in_chunk;
}

// Turns one expert's counts into the number of its pairs before each chunk.
template <class Config>
__global__ void __launch_bounds__(kRouteThreads) add_chunks_kernel(const PairRoutes routes) {
  __shared__ BlockScan<kRouteThreads>::Storage storage;
  BlockScan<kRouteThreads> scan(storage);
  wait_and_admit_next_kernel();
  int32_t* starts = routes.chunk_starts + int64_t{blockIdx.x} * routes.chunks();
  int total = 0;
  for (int first = 0; first < routes.chunks(); first += kRouteThreads) {
    const int chunk = first + threadIdx.x;
    const Prefix prefix = scan.over_threads(chunk < routes.chunks() ? starts[chunk] : 0);
    if (chunk < routes.chunks()) starts[chunk] = total + prefix.before;
    total += prefix.total;
  }
  if (threadIdx.x == 0) routes.counts[blockIdx.x] = total;
}

// The row of a pair that those two kernels have ranked. A whole warp calls it.
__device__ __forceinline__ int row_from_ranks(const PairRoutes& routes, int pair) {
  const int expert = routes.expert_of(pair);
  if (expert == routes.experts) return -1;
  int before = 0;
  if (warp::lane() == 0) {
    before = routes.rows[pair] + routes.chunk_starts[int64_t{expert} * routes.chunks() + pair / PairRoutes::kChunk];
  }
#pragma unroll 4
  for (int other = warp::lane(); other < expert; other += warp::kLanes) before += routes.counts[other];
  return warp::sum(before);
}

// Reads the expert of every pair into shared memory. The whole block calls it.
__device__ __forceinline__ void read_experts(const PairRoutes& routes, int* experts) {
  constexpr int kInFlight = 8;
  for (int first = threadIdx.x; first < routes.pairs(); first += kInFlight * kRouteThreads) {
    int values[kInFlight];
#pragma unroll
    for (int i = 0; i < kInFlight; ++i)
      values[i] = routes.expert_of(min(first + i * kRouteThreads, routes.pairs() - 1));
#pragma unroll
    for (int i = 0; i < kInFlight; ++i) {
      if (const int pair = first + i * kRouteThreads; pair < routes.pairs()) experts[pair] = values[i];
    }
  }
  __syncthreads();
}

// The row of a pair, from the experts of all. A whole warp calls it.
__device__ __forceinline__ int row_from_experts(const PairRoutes& routes, const int* experts, int pair) {
  const int expert = experts[pair];
  if (expert == routes.experts) return -1;
  int before = 0;
#pragma unroll 8
  for (int other = warp::lane(); other < routes.pairs(); other += warp::kLanes) {
    before += experts[other] < expert + (other < pair);
  }
  return warp::sum(before);
}

// Writes the counts of as many experts as the block has threads, from `first` on.
__device__ __forceinline__ void count_experts(const PairRoutes& routes, const int* experts, int first) {
  __shared__ int counts[kRouteThreads];
  counts[threadIdx.x] = 0;
  __syncthreads();
  for (int pair = threadIdx.x; pair < routes.pairs(); pair += kRouteThreads) {
    if (const unsigned index = experts[pair] - first; index < kRouteThreads) atomicAdd(&counts[index], 1);
  }
  __syncthreads();
  if (first + threadIdx.x < routes.experts) routes.counts[first + threadIdx.x] = counts[threadIdx.x];
}

}  // namespace kernel_grid::grouped_gemm
