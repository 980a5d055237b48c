// Radix selection: finds the rank of a team's k-th best element, by histograms over an ever smaller range of ranks.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/histogram.cuh"
#include "kernels/topk/gpu/team.cuh"

namespace kernel_grid::topk::gpu {

// An open cut among 16-bit values spans at most this many ranks, which keeps the shortlist's keys small.
inline constexpr uint32_t kMaxOpenRanksOf16Bits = 256;

struct Goal {
  uint32_t k;
  uint32_t slack = 0;         // the cut may let this many more elements through, if that saves a pass
  uint32_t undecided = 0;     // it may be left open on this many candidates, for a shortlist to settle
  uint32_t floor = ~0u;       // it may also be worse than the k-th element, but not worse than this rank
  uint32_t padding = 0;       // elements of -inf in front of the real ones
  bool stops_at_nan = false;  // if not, NaN is the best value
};

// A block's winners are its elements better than `rank`, and its first `ties` elements at `rank`.
//
// An open cut has candidates in place of ties: the elements from `rank` to `last_rank`. The best `ties` of them in the
// whole team win, and `first_slot` leaves those out.
struct alignas(16) Cut {
  // Two ranks that no value has stand for the searches that fail.
  static constexpr uint32_t kMetNan = ~2u, kTooFew = ~1u;

  uint32_t rank;
  uint32_t last_rank;  // equals `rank` unless the cut is open
  uint32_t ties;
  int32_t first_slot;  // the number of winners in the members before this one
  uint32_t winners;    // in the whole team: k, or up to the goal's slack more
  Prefix candidates;   // in the members before this one, and in all; none unless the cut is open

  __device__ __forceinline__ bool is_open() const { return candidates.total != 0; }
};

template <ValueFormat F>
class CutFinder {
  // The rank of a Cut after a pass that has only narrowed the search.
  static constexpr uint32_t kUnsettled = ~0u;

 public:
  struct Storage {
    Histogram histogram;
    Cut cut;             // the result of a pass
    uint32_t best_rank;  // if that is unsettled, the k-th element lies from here to the cut's last rank
  };

  // A barrier must come before the first search.
  __device__ __forceinline__ explicit CutFinder(Storage& storage) : storage_(storage) { storage.histogram.clear(); }

  // Every thread of every member calls this. `bins` are those of the first pass.
  __device__ __forceinline__ Cut find(const Source auto& source, Goal goal, Bins bins, Team auto& team) {
    while (true) {
      const bool nan = __syncthreads_or(storage_.histogram.template count<F>(source, bins) && goal.stops_at_nan);
      team.search(storage_.histogram, goal.k, nan, [&](const Found& found) { conclude(found, bins, goal); });
      __syncthreads();
      const Cut cut = storage_.cut;
      if (cut.rank != kUnsettled) return cut;
      bins = Bins::covering<F>(storage_.best_rank, cut.last_rank);
    }
  }

 private:
  // One thread draws the conclusion from what a pass found, which spares all the others that work.
  __device__ __forceinline__ void conclude(const Found& found, Bins bins, Goal goal) {
    const uint32_t to_worst = F::kWorstRank - bins.start, offset = found.bin << bins.shift;
    const bool is_past_bins = found.bin == kBins;
    const uint32_t best = found.bin > 0 ? bins.start + offset : goal.stops_at_nan ? F::kBestRank : 0;
    const uint32_t worst = is_past_bins ? F::kWorstRank : bins.start + min(to_worst, offset + (1 << bins.shift) - 1);
    const Prefix better = found.better, through = found.through;

    Cut cut = cut_at(worst, goal, better, through.before);
    if (best != worst || is_past_bins) {
      // A range that reaches -inf may hold padding, so it has to be split further.
      const bool may_end = worst <= min(goal.floor, F::kWorstRank - 1);
      const bool wins_whole = may_end && through.total <= goal.k + goal.slack;
      const bool has_too_few = is_past_bins && to_worst >> bins.shift < kBins;
      const uint32_t no_cut = has_too_few ? Cut::kTooFew : kUnsettled;
      cut = Cut{wins_whole ? worst : no_cut, worst, through.total, int32_t(through.before), through.total};
      storage_.best_rank = best;

      const Prefix inside = {through.before - better.before, through.total - better.total};
      // The ranks before kBestRank belong to no number, so a comparison could not mark a range that starts there.
      const bool is_markable = best >= F::kBestRank;
      const bool is_narrow = F::kTrailingBits > 0 || worst - best < kMaxOpenRanksOf16Bits;
      const bool may_open = goal.undecided > 0 && may_end && is_markable && is_narrow;
      if (may_open && !wins_whole && inside.total <= goal.undecided) {
        cut = {F::next_rank(best - 1), worst, goal.k - better.total, int32_t(better.before), goal.k, inside};
      }
    }
    if (found.nan) cut.rank = Cut::kMetNan;
    storage_.cut = cut;
  }

  // Padding ties with a real -inf and comes before it. A cut there takes the padding too, into slots below zero.
  static __device__ __forceinline__ Cut cut_at(uint32_t rank, Goal goal, Prefix better, uint32_t through_before) {
    const uint32_t padding = rank == F::kWorstRank ? goal.padding : 0;
    const uint32_t ties = goal.k - better.total + padding, taken = min(through_before - better.before, ties);
    return {rank, rank, ties - taken, int32_t(better.before + taken - padding), goal.k};
  }

  Storage& storage_;
};

}  // namespace kernel_grid::topk::gpu
