// A prefix sum in two launches, so that no block waits for another. Each block sums its share of the array; then each
// adds up the sums of the blocks before it and scans its share from there.
#pragma once

#include "kernels/moe/router/args.h"
#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/runtime/device/launch.cuh"

namespace kernel_grid::moe {

__device__ inline uint32_t scan_term(const ScanArgs& args, int64_t i) {
  const int64_t value = args.input[i];
  if (args.kind == ScanKind::kRunningSum) return value;
  return args.kind == ScanKind::kRankUnlessMinusOne ? value != -1 : value >= 0;
}

template <class Config>
__global__ void __launch_bounds__(Config::threads) sum_shares_kernel(const ScanArgs args, int64_t share) {
  __shared__ typename BlockScan<Config::threads>::Storage storage;
  const int64_t first = blockIdx.x * share, last = min(first + share, int64_t{args.count});
  uint32_t sum = 0;
  for (int64_t i = first + threadIdx.x; i < last; i += Config::threads) sum += scan_term(args, i);
  sum = BlockScan<Config::threads>(storage).over_threads(sum).total;
  if (threadIdx.x == 0) args.block_sums[blockIdx.x] = sum;
}

template <class Config>
__global__ void __launch_bounds__(Config::threads) scan_shares_kernel(const ScanArgs args, int64_t share) {
  static_assert(kMaxScanBlocks <= Config::threads, "each earlier block's sum needs a thread");
  __shared__ typename BlockScan<Config::threads>::Storage storage;
  BlockScan<Config::threads> scan(storage);
  const int64_t first = blockIdx.x * share, last = min(first + share, int64_t{args.count});
  uint32_t sum = scan.over_threads(threadIdx.x < blockIdx.x ? args.block_sums[threadIdx.x] : 0).total;
  for (int64_t start = first; start < last; start += Config::threads) {
    const int64_t i = start + threadIdx.x;
    const uint32_t term = i < last ? scan_term(args, i) : 0;
    const Prefix prefix = scan.over_threads(term);
    const uint32_t before = sum + prefix.before;
    if (i < last) args.output[i] = args.kind == ScanKind::kRunningSum ? before + term : term ? before : ~before;
    sum += prefix.total;
  }
  if (args.total && blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *args.total = sum;
}

template <class Config>
cudaError_t launch_scan(const ScanArgs& args, cudaStream_t stream) {
  const int64_t count = max(args.count, 1);  // an empty array still has a total
  const int64_t share = round_up(ceil_div(count, kMaxScanBlocks), Config::threads);
  const unsigned blocks = ceil_div(count, share);
  KERNEL_GRID_CUDA_TRY(launch_kernel<sum_shares_kernel<Config>>(
      {.grid = blocks - 1, .block = Config::threads, .stream = stream}, args, share));
  return launch_kernel<scan_shares_kernel<Config>>({.grid = blocks, .block = Config::threads, .stream = stream}, args,
                                                   share);
}

}  // namespace kernel_grid::moe
