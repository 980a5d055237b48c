// Top-k of one row by one block or one cluster whose registers hold all of it.
//
// 1. Each thread loads Config::loads vectors.
// 2. The blocks find the k-th best element together.
// 3. Each block lists its winners in column order, and writes them or sends them to the leader to be sorted.
//
// The planner gives a block only as many threads as its share of the row needs, so Config::threads is just the limit.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/topk/gpu/aim.cuh"
#include "kernels/topk/gpu/cluster.cuh"
#include "kernels/topk/gpu/collect.cuh"
#include "kernels/topk/gpu/shortlist.cuh"
#include "kernels/topk/gpu/winners.cuh"

namespace kernel_grid::topk::gpu {

// Counting float16 takes more registers than a third block on an SM would leave it.
template <class Config, ValueType kType>
inline constexpr int kRegisterBlocksPerSm =
    kType == ValueType::kFloat16 && Config::blocks_per_sm > 2 ? 2 : Config::blocks_per_sm;

template <class Config, ValueType kType>
__global__ void __launch_bounds__(Config::threads, (kRegisterBlocksPerSm<Config, kType>))
    topk_register_kernel(const __grid_constant__ Args args) {
  using F = Format<kType>;
  using Scan = BlockScan<Config::threads>;
  constexpr bool kClusters = splits_rows(Config::role);
  using RowTeam = std::conditional_t<kClusters, Cluster, Solo>;
  using List = Shortlist<std::conditional_t<kClusters || F::kTrailingBits != 0, WideKeys, FloatKeys>>;

  struct Storage {
    typename CutFinder<F>::Storage finder;
    typename List::Storage shortlist;
    typename Scan::Storage scan;
    typename RowTeam::Storage team;
    Bins first_bins;
  };
  static_assert(sizeof(Storage) <= static_shared_bytes(kClusters), "the planner would overfill shared memory");
  __shared__ Storage static_shared;
  extern __shared__ __align__(128) char dynamic_shared[];

  if (row_of_block() >= args.problem.rows) return;
  const Window<F> window(args, row_of_block());
  const int per_block = blockDim.x * Config::loads, member = kClusters ? blockIdx.x : 0, first = member * per_block;
  Registers<F, Config::loads> registers(window, first);
  registers.prefetch_if(args.digest.prefetches);
  if (finish_early(args, window, row_of_block(), member, !kClusters || first < window.size())) return;
  const bool is_short = window.length <= args.problem.k;

  // Whatever else needs no data is done before the kernel ahead of us in the stream has ended.
  Storage& storage = *ptx::pin_shared(&static_shared);
  const Winners<F> winners(args, window, ptx::pin_shared(dynamic_shared), 0);
  Scan scan(storage.scan);
  // A ballot counts the blocks that have a part of the window sooner than a division would.
  const int members = __popc(__ballot_sync(warp::kAllLanes, warp::lane() * per_block < window.size()));
  RowTeam team(storage.team, 0, is_short ? 1 : members, scan.warp_index());
  CutFinder<F> finder(storage.finder);
  List shortlist(storage.shortlist, scan.warp_index());
  shortlist.clear();
  // The scan reads a total for each warp that a block may have.
  if (threadIdx.x < Scan::kWarps) storage.scan.warp_totals[0][threadIdx.x] = 0;
  Aim<F> aim(window, args.problem.k, scan.warp_index());
  team.assemble();
  wait_and_admit_next_kernel();

  aim.start_probe();
  registers.load();
  const Output<F> output(args, window, row_of_block());
  Outcome outcome = {.count = window.length, .in_team = window.length};
  if (!is_short) {
    output.prefetch_pages(first, first + per_block);
    aim.publish(storage.first_bins);
    __syncthreads();
    const Goal goal = goal_of(args, window, List::most_candidates());
    const Cut cut = finder.find(registers, goal, storage.first_bins, team);
    outcome = {Outcome::kMetNan};
    if (cut.rank != Cut::kMetNan) {
      const auto settle = [&](uint32_t& bits, auto candidate) { return shortlist.settle(bits, cut, team, candidate); };
      const auto [first_slot, count] =
          collect(registers, cut, scan, settle, winners.template lister<Config::loads * F::kPerVector>());
      outcome = {Outcome::kListed, first_slot, count, int(cut.winners)};
    }
  }
  const uint32_t first_element = first * F::kPerVector;
  winners.deliver(
      outcome, output, team, [&](uint32_t element) { return window.column_of(first_element + element); },
      [&](uint32_t element) { return window.at_element(first_element + element); });
}

}  // namespace kernel_grid::topk::gpu
