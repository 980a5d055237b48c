// Top-k of one row by one block or one cluster, which reads the row once.
//
// 1. Each block brings its slice of the row into its stash: all of it if that fits, and otherwise only the vectors that
//    reach a floor guessed from a sample.
// 2. The blocks find the k-th best stashed element together. If it is under the floor, the guess was too high and they
//    filter again with no floor.
// 3. Each block lists its winners in column order, and writes them or sends them to block 0 to be sorted.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/topk/gpu/cluster.cuh"
#include "kernels/topk/gpu/collect.cuh"
#include "kernels/topk/gpu/filter.cuh"
#include "kernels/topk/gpu/output.cuh"
#include "kernels/topk/gpu/sample.cuh"

namespace kernel_grid::topk::gpu {

template <class Config, ValueType kType>
class StashSelection {
  static constexpr bool kClusters = splits_rows(Config::role);
  using F = Format<kType>;
  using Team = std::conditional_t<kClusters, Cluster, Solo>;
  static constexpr int kThreads = Config::threads;
  // Runs of up to 8 vectors save a round of collect, but of 16-bit values they need a second word and its registers.
  static constexpr int kMaskWords =
      F::kPerVector == 8 && kThreads <= 512 && kThreads * Config::blocks_per_sm <= 1024 ? 2 : 1;

 public:
  struct Storage {
    typename CutFinder<F, kThreads>::Storage finder;
    typename BlockScan<kThreads>::Storage scan;
    typename Team::Storage team;
    uint4 head, tail;  // of a filtered slice
  };
  static_assert(sizeof(Storage) <= static_shared_bytes(kClusters), "the planner would overfill shared memory");

  __device__ __forceinline__ StashSelection(const Args& args, Storage& storage, char* dynamic_shared)
      : args_(args),
        storage_(storage),
        dynamic_shared_(dynamic_shared),
        team_(storage.team, args.sizes.log_cluster_size > 0),
        scan_(storage.scan),
        finder_(storage.finder),
        window_(args.problem, row_of_block()),
        slice_(window_, team_.member(), kClusters ? args.sizes.log_cluster_size : 0, args.sizes.log_min_slice),
        stash_{reinterpret_cast<uint4*>(dynamic_shared), shared<int>(args.sizes.shared.positions)} {}

  __device__ __forceinline__ void run() {
    // Whatever needs no data is done before the kernel ahead of us in the stream has ended.
    const bool is_short = uint32_t(window_.length) <= k();
    const int members = is_short ? 1 : slice_.blocks;
    if (!is_short && team_.member() < members) prefetch();
    __syncthreads();
    team_.assemble(members);
    wait_and_admit_next_kernel();
    if (team_.member() >= members) return;

    int to_sort = 0;
    if (is_short) {
      to_sort = output().write_short_row(window_, keys());
    } else if (const Cut cut = find_cut(); cut.rank != Cut::kNan) {
      to_sort = write_winners(cut);
    } else if (team_.member() == 0) {
      output().write_nan_row();
    }
    if (to_sort) output().write_sorted(window_, keys(), to_sort);
  }

 private:
  template <class T>
  __device__ __forceinline__ T* shared(int offset) const {
    return reinterpret_cast<T*>(dynamic_shared_ + offset);
  }
  __device__ __forceinline__ uint64_t* keys() const { return shared<uint64_t>(args_.sizes.shared.sort_keys); }
  __device__ __forceinline__ uint32_t k() const { return args_.problem.k; }
  __device__ __forceinline__ bool is_filtered() const {
    return Config::loads > 0 && slice_.stride > args_.sizes.capacity;
  }
  __device__ __forceinline__ Output<F, kThreads> output() const { return {args_.problem, row_of_block()}; }
  __device__ __forceinline__ Sample<F, kThreads> sample() const {
    return {window_, slice_.stride, args_.sizes.log_sample_spacing};
  }

  __device__ __forceinline__ void prefetch() const {
    if (is_filtered()) sample().prefetch();
    // The tail is read at the start, and would otherwise arrive last.
    if (threadIdx.x == 0 && slice_.has_tail) ptx::prefetch(window_.vectors + slice_.end_whole());
    const int count = min(slice_.end_whole() - slice_.first_whole(), prefetch_distance(args_, slice_));
    if (scan_.warp_index() == 0 && count > 0) ptx::prefetch(window_.vectors + slice_.first_whole(), count);
  }

  __device__ __forceinline__ Cut find_cut() {
    const Aim<F> aim(window_, k());
    uint32_t floor = F::kWorstRank;
    const bool has_edges = slice_.has_head || slice_.has_tail;
    Bins bins;
    if (is_filtered()) {
      if (has_edges) Edges<F>(window_, slice_).store(storage_.head, storage_.tail);
      floor = sample().floor(k(), aim, stash_, finder_, scan_);
      if (floor == Cut::kNan) return {Cut::kNan};
    } else {
      if (has_edges) {
        // Asked for first, so that they do not queue behind the whole slice.
        const Edges<F> edges(window_, slice_);
        start_copy<kThreads>(window_, slice_, stash_);
        edges.store(stash_[0], stash_[stash_.count - 1]);
        __syncthreads();
      } else {
        start_copy<kThreads>(window_, slice_, stash_);
      }
      bins = aim.near_top();
    }
    while (true) {
      if constexpr (Config::loads > 0) {
        if (is_filtered()) {
          Filter<F, kThreads, Config::loads>(window_, slice_, args_, stash_, finder_, scan_)
              .run(floor, storage_.head, storage_.tail);
          bins = Aim<F>::ending_at(floor);
        }
      }
      const Cut cut = finder_.find(stash_, {.k = k(), .padding = uint32_t(window_.head)}, bins, team_, scan_);
      if (!is_filtered() || cut.rank <= floor) return cut;
      floor = F::kWorstRank;
    }
  }

  // Returns the number of keys that this block has to sort.
  __device__ __forceinline__ int write_winners(const Cut& cut) {
    const Output<F, kThreads> out = output();
    uint16_t* const winners = shared<uint16_t>(args_.sizes.shared.winners);
    const int count = collect<F, 4, kMaskWords>(stash_, cut, scan_, [&](bool wins, uint32_t n, uint32_t element) {
      ptx::store_shared_if(wins, &winners[n], element);
    });
    __syncthreads();

    const int first_slot = max(cut.first_slot, 0), end_slot = cut.first_slot + count;
    const auto bits_at = [&](int slot) { return stash_.element(winners[slot - cut.first_slot]); };
    const auto column_at = [&](int slot) {
      const uint32_t element = winners[slot - cut.first_slot];
      if (!is_filtered()) return window_.column_of(uint32_t(slice_.first) * F::kPerVector + element);
      const uint32_t position = stash_.positions[element / F::kPerVector];
      return window_.column_of(position * F::kPerVector + element % F::kPerVector);
    };
    if (args_.problem.order != Order::kByValue) {
      out.write(first_slot, end_slot, column_at, bits_at);
      return 0;
    }
#pragma unroll 1
    for (int slot = first_slot + threadIdx.x; slot < end_slot; slot += kThreads) {
      team_.send_to_leader(&keys()[slot], sort_key<F>(bits_at(slot), column_at(slot)));
    }
    if (team_.member() != 0) return 0;
    team_.wait_for_gathered(k());
    return k();
  }

  const Args& args_;
  Storage& storage_;
  char* dynamic_shared_;
  Team team_;
  BlockScan<kThreads> scan_;
  CutFinder<F, kThreads> finder_;
  Window<F> window_;
  Slice slice_;
  Stash<F> stash_;
};

template <class Config, ValueType kType>
__global__ void __launch_bounds__(Config::threads, Config::blocks_per_sm)
    topk_stash_kernel(const __grid_constant__ Args args) {
  __shared__ typename StashSelection<Config, kType>::Storage storage;
  extern __shared__ __align__(128) char dynamic_shared[];
  if (row_of_block() >= args.problem.rows) return;
  StashSelection<Config, kType>(args, *ptx::pin_shared(&storage), ptx::pin_shared(dynamic_shared)).run();
}

}  // namespace kernel_grid::topk::gpu
