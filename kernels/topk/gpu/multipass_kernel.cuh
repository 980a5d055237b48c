// Top-k of one row by one block, for a k that shared memory cannot hold. It searches and collects as the stash kernel
// does, but reads the row itself on every pass, and sorts in the workspace.
#pragma once

#include <cstdint>

#include "kernels/topk/gpu/aim.cuh"
#include "kernels/topk/gpu/collect.cuh"
#include "kernels/topk/gpu/output.cuh"
#include "kernels/topk/gpu/solo.cuh"

namespace kernel_grid::topk::gpu {

template <class Config, ValueType kType>
__global__ void __launch_bounds__(Config::threads, Config::blocks_per_sm)
    topk_multipass_kernel(const __grid_constant__ Args args) {
  using F = Format<kType>;
  constexpr int kThreads = Config::threads;

  __shared__ typename CutFinder<F, kThreads>::Storage finder_storage;
  __shared__ typename BlockScan<kThreads>::Storage scan_storage;

  const Problem& problem = args.problem;
  const int64_t row = row_of_block();
  if (row >= problem.rows) return;
  BlockScan<kThreads> scan(scan_storage);
  CutFinder<F, kThreads> finder(finder_storage);
  __syncthreads();
  wait_and_admit_next_kernel();

  const Window<F> window(problem, row);
  const Output<F, kThreads> output(problem, row);
  uint64_t* const keys = args.sort_keys + row * min(problem.k, problem.width);
  int to_sort = problem.order == Order::kByValue ? problem.k : 0;
  if (window.length <= problem.k) {
    to_sort = output.write_short_row(window, keys);
  } else {
    Solo solo;
    const Goal goal = {.k = uint32_t(problem.k), .padding = uint32_t(window.head)};
    const Cut cut = finder.find(window, goal, Aim<F>::anywhere(), solo, scan);
    if (cut.rank == Cut::kNan) return output.write_nan_row();

    collect<F, 1, 1>(window, cut, scan, [&](bool wins, uint32_t n, uint32_t element) {
      const int slot = n + cut.first_slot, column = window.column_of(element);
      if (!wins || slot < 0) return;
      if (to_sort) {
        keys[slot] = sort_key<F>(window.at_column(column), column);
      } else {
        output.write_winner(slot, column, [&] { return window.at_column(column); });
      }
    });
  }
  if (to_sort) output.write_sorted(window, keys, to_sort);
}

}  // namespace kernel_grid::topk::gpu
