// Top-k of one row by one block, for a k that shared memory cannot hold. It searches and collects as the stash kernel
// does, but reads the row itself on every pass, and sorts in the workspace.
#pragma once

#include <cstdint>

#include "kernels/shared/select/sort.cuh"
#include "kernels/topk/gpu/aim.cuh"
#include "kernels/topk/gpu/collect.cuh"
#include "kernels/topk/gpu/solo.cuh"
#include "kernels/topk/gpu/winners.cuh"

namespace kernel_grid::topk::gpu {

template <class Config, ValueType kType>
__global__ void __launch_bounds__(Config::threads, Config::blocks_per_sm)
    topk_multipass_kernel(const __grid_constant__ Args args) {
  using F = Format<kType>;
  constexpr int kThreads = Config::threads;

  __shared__ typename CutFinder<F>::Storage finder_storage;
  __shared__ typename BlockScan<kThreads>::Storage scan_storage;

  const Problem& problem = args.problem;
  const int64_t row = row_of_block();
  if (row >= problem.rows) return;
  BlockScan<kThreads> scan(scan_storage);
  CutFinder<F> finder(finder_storage);
  __syncthreads();
  wait_and_admit_next_kernel();

  const Window<F> window(args, row);
  const Output<F> output(args, window, row);
  uint64_t* const keys = args.sort_keys + row * min(problem.k, problem.longest);
  const bool sorts = problem.order == Order::kByValue;

  // This cut takes all of a window of at most k elements.
  Cut cut = {.rank = F::kWorstRank, .last_rank = F::kWorstRank, .ties = ~0u, .first_slot = -window.head, .winners = 0};
  if (window.length > problem.k) {
    Solo solo(scan.warp_index());
    cut = finder.find(window, goal_of(args, window, 0), Aim<F>::anywhere(), solo);
  }
  const uint32_t winners = cut.rank == Cut::kMetNan ? 0 : min(problem.k, window.length);
  if (winners > 0) {
    collect<F, 1>(window, cut, scan, NeverOpen(), [&](uint32_t bits, uint32_t element, uint32_t n) {
#pragma unroll 1
      for (uint32_t slot = n + cut.first_slot; bits != 0; bits &= bits - 1, ++slot) {
        const int column = window.column_of(element + __ffs(bits) - 1);
        if (slot >= winners) continue;  // padding
        if (sorts) {
          keys[slot] = select::sort_key<F>(window.at_column(column), column);
        } else {
          output.write_winner(slot, column);
        }
      }
    });
  }
  if (sorts) {
    __syncthreads();
    select::sort_keys<kThreads>(keys, winners);
  }
  output.write(
      {sorts ? 0 : winners, winners, uint32_t(problem.k)}, cut.rank == Cut::kMetNan,
      [&](uint32_t slot) { return select::column_of_key(keys[slot]); },
      [&](uint32_t, int column) { return window.at_column(column); });
}

}  // namespace kernel_grid::topk::gpu
