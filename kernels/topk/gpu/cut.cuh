// Radix selection: finds the rank of a team's k-th best element, by histograms over an ever smaller range of ranks.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/histogram.cuh"
#include "kernels/topk/gpu/shortlist.cuh"
#include "kernels/topk/gpu/team.cuh"

namespace kernel_grid::topk::gpu {

struct Goal {
  uint32_t k;
  uint32_t slack = 0;         // the cut may let this many more elements through, if that saves a pass
  uint32_t floor = ~0u;       // it may also be worse than the k-th element, but not worse than this rank
  uint32_t padding = 0;       // elements of -inf in front of the real ones
  bool stops_at_nan = false;  // if not, NaN is the best value
};

// A block's winners are its elements better than `rank`, and its first `ties` elements at `rank`.
struct alignas(16) Cut {
  // Two ranks that no value has stand for the searches that fail.
  static constexpr uint32_t kMetNan = ~2u, kTooFew = ~1u;

  uint32_t rank;
  uint32_t ties;
  int32_t first_slot;  // the number of winners in the members before this one
  uint32_t winners;    // in the whole team: k, or up to the goal's slack more
};

template <ValueFormat F>
class CutFinder {
  // What a pass knows of the k-th element, if it could not find the cut.
  struct alignas(16) Range {
    uint32_t best, worst;  // its rank is one of these or lies between them
    Prefix better;         // the elements before the range
    Prefix inside;         // those in it, or kUncounted
  };
  static constexpr uint32_t kUnsettled = ~0u, kUncounted = ~0u;

 public:
  struct Storage {
    Histogram histogram;
    Cut cut;  // the result of a pass; if its rank is kUnsettled, `range` is the result
    Range range;
    Shortlist shortlist;
  };

  // A barrier must come before the first search. `warp` is warp::index().
  __device__ __forceinline__ CutFinder(Storage& storage, int warp) : storage_(storage), warp_(warp) {
    storage.histogram.clear();
    if (kHasShortlist) storage.shortlist.clear();
  }

  // Every thread of every member calls this. `bins` are those of the first pass. Searches whose time matters little
  // do without the shortlist, and without its code.
  template <bool kMayList = false>
  __device__ __forceinline__ Cut find(const Source auto& source, Goal goal, Bins bins, Team auto& team) {
    while (true) {
      const bool nan = __syncthreads_or(storage_.histogram.template count<F>(source, bins) && goal.stops_at_nan);
      team.search(storage_.histogram, goal.k, nan, [&](const Found& found) { conclude(found, bins, goal); });
      __syncthreads();
      const Cut cut = storage_.cut;
      if (cut.rank != kUnsettled) return cut;

      const Range range = storage_.range;
      if constexpr (kMayList && kHasShortlist) {
        if (!has_listed_ && Shortlist::takes<F>(range.best, range.worst, range.inside.total))
          return cut_by_list(source, goal, range, team);
      }
      bins = Bins::covering<F>(range.best, range.worst);
    }
  }

 private:
  // One more histogram settles any 16-bit value.
  static constexpr bool kHasShortlist = F::kTrailingBits > 0;

  // One thread draws the conclusion from what a pass found, which spares all the others that work.
  __device__ __forceinline__ void conclude(const Found& found, Bins bins, Goal goal) {
    const uint32_t to_worst = F::kWorstRank - bins.start, offset = found.bin << bins.shift;
    const bool is_past_bins = found.bin == kBins;
    const uint32_t best = found.bin > 0 ? bins.start + offset : goal.stops_at_nan ? F::kBestRank : 0;
    const uint32_t worst = is_past_bins ? F::kWorstRank : bins.start + min(to_worst, offset + (1 << bins.shift) - 1);

    Cut cut = cut_at(worst, goal, found.better, found.through.before);
    if (best != worst || is_past_bins) {
      // A range that wins as a whole needs no further split, unless it reaches -inf and so may hold padding.
      const bool wins_whole = found.through.total <= goal.k + goal.slack && worst <= min(goal.floor, F::kWorstRank - 1);
      const bool has_too_few = is_past_bins && to_worst >> bins.shift < kBins;
      const uint32_t no_cut = has_too_few ? Cut::kTooFew : kUnsettled;
      cut = {wins_whole ? worst : no_cut, found.through.total, int32_t(found.through.before), found.through.total};
      const Prefix inside = {found.through.before - found.better.before,
                             is_past_bins ? kUncounted : found.through.total - found.better.total};
      storage_.range = {best, worst, found.better, inside};
    }
    if (found.nan) cut.rank = Cut::kMetNan;
    storage_.cut = cut;
  }

  __device__ __forceinline__ Cut cut_by_list(const Source auto& source, Goal goal, const Range& range,
                                             Team auto& team) {
    has_listed_ = true;
    const Prefix better = range.better;
    const auto report = [&](const Shortlist::Kth& kth) {
      storage_.cut = cut_at(kth.rank, goal, {better.before + kth.better.before, better.total + kth.better.total},
                            better.before + kth.through_before);
    };
    storage_.shortlist.template find<F>(source, range.best, range.worst, range.inside, goal.k - better.total, team,
                                        warp_, report);
    __syncthreads();
    return storage_.cut;
  }

  // Padding ties with a real -inf and comes before it. A cut there takes the padding too, into slots below zero.
  static __device__ __forceinline__ Cut cut_at(uint32_t rank, Goal goal, Prefix better, uint32_t through_before) {
    const uint32_t padding = rank == F::kWorstRank ? goal.padding : 0;
    const uint32_t ties = goal.k - better.total + padding, taken = min(through_before - better.before, ties);
    return {rank, ties - taken, int32_t(better.before + taken - padding), goal.k};
  }

  Storage& storage_;
  int warp_;
  bool has_listed_ = false;
};

}  // namespace kernel_grid::topk::gpu
