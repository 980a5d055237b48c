// Top-k of one row by one block or one cluster, which reads the row once, however long it is.
//
// Among many rows of unequal length, a block first finds its row and its team in the schedule.
//
// 1. Each block brings its slice of the row into its stash: all of it if that fits, and otherwise only the vectors that
//    reach a floor guessed from a sample.
// 2. The blocks find the k-th best stashed element together. If it is under the floor, the guess was too high and they
//    filter again with no floor.
// 3. Each block lists its winners in column order, and writes them or sends them to the leader to be sorted.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/topk/gpu/cluster.cuh"
#include "kernels/topk/gpu/collect.cuh"
#include "kernels/topk/gpu/filter.cuh"
#include "kernels/topk/gpu/sample.cuh"
#include "kernels/topk/gpu/schedule.cuh"
#include "kernels/topk/gpu/shortlist.cuh"
#include "kernels/topk/gpu/winners.cuh"

namespace kernel_grid::topk::gpu {

template <class Config, ValueFormat F>
class StashSelection {
  static constexpr bool kClusters = splits_rows(Config::role);
  static constexpr int kThreads = Config::threads;
  using RowTeam = std::conditional_t<kClusters, Cluster, Solo>;
  using List = Shortlist<WideKeys>;
  // A second word of marks saves a round of collect, where the block has the registers for it.
  static constexpr int kMaskWords = kThreads <= 512 && kThreads * Config::blocks_per_sm <= 1024 ? 2 : 1;
  // Cuts are left open only if one round collects any stash. That is so for float32, which needs it most.
  static constexpr bool kSettles = kMaskWords == 2 && kCollectRound<F, kMaskWords, kThreads> >= kMaxStashVectors;

 public:
  struct Storage {
    typename CutFinder<F>::Storage finder;
    typename BlockScan<kThreads>::Storage scan;
    typename RowTeam::Storage team;
    List::Storage shortlist;
    Job job;           // if the launch is scheduled
    uint4 head, tail;  // of a filtered slice
    Bins first_bins;
  };
  static_assert(sizeof(Storage) <= static_shared_bytes(kClusters), "the planner would overfill shared memory");

  __device__ __forceinline__ StashSelection(const Args& args, Storage& storage, char* dynamic_shared)
      : args_(args),
        storage_(storage),
        scan_(storage.scan),
        window_(args, row()),
        slice_(window_, member(), log_most_blocks(), args.sizes.log_min_slice),
        stash_{reinterpret_cast<uint4*>(dynamic_shared),
               reinterpret_cast<int*>(dynamic_shared + args.sizes.shared.positions)},
        winners_(args, window_, dynamic_shared, args.sizes.shared.winners) {}

  __device__ __forceinline__ void run() {
    if (finish_early(args_, window_, row(), member(), member() < slice_.blocks)) return;
    const bool is_short = window_.length <= args_.problem.k;

    // Whatever needs no data is done before the kernel ahead of us in the stream has ended.
    Aim<F> aim(window_, args_.problem.k, scan_.warp_index());
    if (!is_short) prefetch();
    const int members = is_short ? 1 : slice_.blocks;
    RowTeam team(storage_.team, blockIdx.x & -members, members, scan_.warp_index());
    CutFinder<F> finder(storage_.finder);
    if (kSettles) shortlist().clear();
    wait_and_admit_next_kernel();

    Outcome outcome = {.count = window_.length, .in_team = window_.length};
    if (!is_short) {
      const Cut cut = find_cut(aim, finder, team);
      outcome = {Outcome::kMetNan};
      if (cut.rank != Cut::kMetNan) {
        const auto [first_slot, count] =
            collect<F, kMaskWords>(stash_, cut, scan_, settler(cut, team), winners_.template lister<32>());
        outcome = {Outcome::kListed, first_slot, count, int(cut.winners)};
      }
    }
    winners_.deliver(
        outcome, output(), team, [&](uint32_t element) { return column_of(element); },
        [&](uint32_t element) { return stash_.element(element); });
  }

 private:
  __device__ __forceinline__ bool is_scheduled() const { return kClusters && args_.digest.is_scheduled; }
  __device__ __forceinline__ int64_t row() const { return is_scheduled() ? storage_.job.row : row_of_block(); }
  __device__ __forceinline__ int log_most_blocks() const {
    return is_scheduled() ? storage_.job.log_blocks : kClusters ? args_.sizes.log_cluster_size : 0;
  }
  __device__ __forceinline__ int member() const { return blockIdx.x & ((1 << log_most_blocks()) - 1); }
  __device__ __forceinline__ bool is_filtered() const { return slice_.stride > args_.sizes.capacity; }
  __device__ __forceinline__ List shortlist() const { return {storage_.shortlist, scan_.warp_index()}; }
  __device__ __forceinline__ Output<F> output() const { return {args_, window_, row()}; }
  __device__ __forceinline__ Sample<F, kThreads> sample() const {
    return {window_, slice_.stride, args_.sizes.log_sample_spacing};
  }

  __device__ __forceinline__ auto settler(const Cut& cut, RowTeam& team) const {
    if constexpr (kSettles) {
      return [&](uint64_t& bits, auto candidate) { return shortlist().settle(bits, cut, team, candidate); };
    } else {
      return NeverOpen();
    }
  }

  __device__ __forceinline__ int column_of(uint32_t stashed_element) const {
    if (!is_filtered()) return window_.column_of(uint32_t(slice_.first) * F::kPerVector + stashed_element);
    const uint32_t position = stash_.positions[stashed_element / F::kPerVector];
    return window_.column_of(position * F::kPerVector + stashed_element % F::kPerVector);
  }

  __device__ __forceinline__ void prefetch() const {
    if (is_filtered()) sample().prefetch();
    if (scan_.warp_index() != 0) return;
    // The tail is read at the start, and would otherwise arrive last.
    ptx::prefetch_if(slice_.has_tail, window_.vectors + slice_.end_whole());
    const int count = min(slice_.end_whole() - slice_.first_whole(), args_.sizes.prefetch);
    if (count > 0) ptx::prefetch(window_.vectors + slice_.first_whole(), count);
  }

  // Starts to fill the stash: with the sample if the slice is filtered, and otherwise with the slice itself.
  __device__ __forceinline__ void start_reading() {
    const bool has_edges = slice_.has_head || slice_.has_tail;
    if (is_filtered()) {
      if (has_edges) Edges<F>(window_, slice_).store(storage_.head, storage_.tail);
      sample().draw(stash_);
    } else if (has_edges) {
      // The edges are asked for first, so that they do not queue behind the whole slice.
      const Edges<F> edges(window_, slice_);
      stash_.start_copy(window_, slice_);
      edges.store(stash_[0], stash_[stash_.count - 1]);
    } else {
      stash_.start_copy(window_, slice_);
    }
  }

  __device__ __forceinline__ Cut find_cut(Aim<F>& aim, CutFinder<F>& finder, RowTeam& team) {
    Goal goal = goal_of(args_, window_, kSettles ? List::most_candidates() : 0);
    aim.start_probe();
    start_reading();
    if (args_.digest.is_paged) output().prefetch_pages(slice_.first, slice_.end);
    team.assemble();
    aim.publish(storage_.first_bins);
    __syncthreads();
    Bins bins = storage_.first_bins;

    if (is_filtered()) goal.floor = sample().floor(goal.k, stash_, bins, finder, scan_.warp_index());
    while (true) {
      if (is_filtered()) {
        Filter<F, kThreads, Config::loads>(window_, slice_, args_, stash_, finder, scan_)
            .run(goal.floor, storage_.head, storage_.tail);
        bins = Aim<F>::ending_at(goal.floor, storage_.first_bins);
      }
      const Cut cut = finder.find(stash_, goal, bins, team);
      if (!is_filtered() || cut.rank <= goal.floor || cut.rank == Cut::kMetNan) return cut;
      goal.floor = F::kWorstRank;
    }
  }

  const Args& args_;
  Storage& storage_;
  BlockScan<kThreads> scan_;
  Window<F> window_;
  EdgedSlice slice_;
  Stash<F, kThreads> stash_;
  Winners<F> winners_;
};

template <class Config, ValueType kType>
__global__ void __launch_bounds__(Config::threads, Config::blocks_per_sm)
    topk_stash_kernel(const __grid_constant__ Args args) {
  using Selection = StashSelection<Config, Format<kType>>;
  __shared__ typename Selection::Storage storage;
  extern __shared__ __align__(128) char dynamic_shared[];
  auto& pinned = *ptx::pin_shared(&storage);
  char* const dynamic = ptx::pin_shared(dynamic_shared);
  if (splits_rows(Config::role) && args.digest.is_scheduled) {
    wait_for_earlier_kernels();
    schedule<Format<kType>>(args, dynamic, pinned.job);
    if (pinned.job.row == Job::kNoRow) return;
  } else if (row_of_block() >= args.problem.rows) {
    return;
  }
  Selection(args, pinned, dynamic).run();
}

}  // namespace kernel_grid::topk::gpu
