// Reads a long slice once, and stashes the vectors that have an element at the floor or above it.
//
// A vector is also dropped when k elements before it are at least as good as its best. So ties stop coming in after
// the first k, and a full stash shrinks to the k vectors or fewer that hold its winners, which raises the bar.
#pragma once

#include <cstdint>

#include "kernels/topk/gpu/aim.cuh"
#include "kernels/topk/gpu/collect.cuh"
#include "kernels/topk/gpu/solo.cuh"
#include "kernels/topk/gpu/stash.cuh"

namespace kernel_grid::topk::gpu {

template <ValueFormat F, int kThreads, int kLoads>
class Filter {
 public:
  // The stash must hold k vectors, a tile and both edges.
  static constexpr int kTileSize = kThreads * kLoads;

  __device__ __forceinline__ Filter(const Window<F>& window, const EdgedSlice& slice, const Args& args,
                                    Stash<F, kThreads>& stash, CutFinder<F>& finder, BlockScan<kThreads>& scan)
      : window_(window), slice_(slice), args_(args), stash_(stash), finder_(finder), scan_(scan) {}

  // The edges are stashed whatever they hold. Ends with a barrier.
  __device__ __forceinline__ void run(uint32_t floor, const uint4& head, const uint4& tail) {
    floor_ = floor;
    bar_ = F::next_rank(floor);
    stash_.count = 0;
    if (slice_.has_head) append(head, slice_.first);
    next_ = slice_.first_whole();
    while (!fill() && shrink()) {
    }
    if (slice_.has_tail) append(tail, slice_.end_whole());
    __syncthreads();
  }

 private:
  struct Tile {
    uint4 vectors[kLoads];
  };

  __device__ __forceinline__ void put_if(bool wanted, int slot, uint4 vector, int position) const {
    ptx::store_shared_if(wanted, &stash_[slot], vector, &stash_.positions[slot], position);
  }

  __device__ __forceinline__ void append(const uint4& vector, int position) {
    put_if(threadIdx.x == 0, stash_.count, vector, position);
    ++stash_.count;
  }

  // A warp takes consecutive vectors of a tile, so that warp order is column order. This is a thread's first.
  __device__ __forceinline__ int position_in(int tile) const {
    return tile + scan_.warp_index() * kLoads * warp::kLanes + warp::lane();
  }

  __device__ __forceinline__ Tile load(int first) const {
    const uint4* from = window_.vectors + position_in(first);
    const int left = slice_.end_whole() - position_in(first);
    Tile tile = {};
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      if (i * warp::kLanes < left) tile.vectors[i] = __ldcs(from + i * warp::kLanes);
    }
    if (args_.sizes.keep_prefetching && scan_.warp_index() == 0) {
      const int ahead = first + args_.sizes.prefetch, count = min(kTileSize, slice_.end_whole() - ahead);
      if (count > 0) ptx::prefetch(window_.vectors + ahead, count);
    }
    return tile;
  }

  // Returns true at the end of the slice, and false at a tile that does not fit. One tile loads while one is sifted.
  __device__ __forceinline__ bool fill() {
    Tile even = load(next_);
    while (true) {
      const Tile odd = load(next_ + kTileSize);
      if (!sift(even)) return false;
      if (next_ >= slice_.end_whole()) return true;
      even = load(next_ + kTileSize);
      if (!sift(odd)) return false;
      if (next_ >= slice_.end_whole()) return true;
    }
  }

  __device__ __forceinline__ bool sift(const Tile& tile) {
    if (stash_.count > args_.problem.k) bar_ = min(bar_, floor_);
    const uint32_t bar = F::word_of(bar_);
    const int position = position_in(next_), left = slice_.end_whole() - position;
    bool keep[kLoads];
    uint32_t ballots[kLoads], in_warp = 0;
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      keep[i] = F::any_above(tile.vectors[i], bar) & (i * warp::kLanes < left);
      ballots[i] = __ballot_sync(warp::kAllLanes, keep[i]);
      in_warp += __popc(ballots[i]);
    }
    const Prefix kept = scan_.over_warps(in_warp);
    if (stash_.count + int(kept.total) >= args_.sizes.capacity) return false;

    int first_slot = stash_.count + kept.before;
    if (in_warp > 0) {
#pragma unroll
      for (int i = 0; i < kLoads; ++i) {
        put_if(keep[i], first_slot + warp::count_below(ballots[i]), tile.vectors[i], position + i * warp::kLanes);
        first_slot += __popc(ballots[i]);
      }
    }
    stash_.count += kept.total;
    next_ += kTileSize;
    return true;
  }

  // Returns false if the stash holds k NaNs, since nothing later can beat those.
  __device__ __forceinline__ bool shrink() {
    Solo solo(scan_.warp_index());
    const Cut cut = finder_.find(stash_, {uint32_t(args_.problem.k)}, Aim<F>::ending_at(bar_ - 1), solo);

    Placer<kThreads> placer(scan_, cut.ties);
#pragma unroll 1
    for (int round = 0; round < stash_.count; round += kThreads) {
      const int from = min(round + int(threadIdx.x), stash_.count - 1);
      const uint4 vector = stash_[from];
      const int position = stash_.positions[from];
      const uint32_t rank = from == round + threadIdx.x ? F::rank(F::greatest(vector)) : ~0u;
      // Vectors only move down, and the barrier in place() comes between a round's reads and its writes.
      const auto [slot, ties] = placer.place(rank < cut.rank, rank == cut.rank);
      put_if(rank < cut.rank || (rank == cut.rank && ties != 0), slot, vector, position);
    }
    stash_.count = placer.placed();
    bar_ = min(bar_, cut.rank);
    return cut.rank >= F::kBestRank;
  }

  const Window<F>& window_;
  const EdgedSlice& slice_;
  const Args& args_;
  Stash<F, kThreads>& stash_;
  CutFinder<F>& finder_;
  BlockScan<kThreads>& scan_;
  uint32_t floor_;
  uint32_t bar_;  // a vector is kept if it has an element of a better rank
  int next_;      // the first vector not yet sifted
};

}  // namespace kernel_grid::topk::gpu
