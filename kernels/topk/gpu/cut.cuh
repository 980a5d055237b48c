// Radix selection: finds the rank of a team's k-th best element, by histograms over an ever smaller range of ranks.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/histogram.cuh"

namespace kernel_grid::topk::gpu {

__device__ __forceinline__ Prefix operator+(Prefix a, Prefix b) { return {a.before + b.before, a.total + b.total}; }

struct Goal {
  uint32_t k;
  uint32_t slack = 0;    // the cut may let this many more elements through, if that saves a pass
  uint32_t padding = 0;  // elements of -inf in front of the real ones
};

// A block's winners are its elements better than `rank`, and its first `ties` elements at `rank`.
struct Cut {
  // Two ranks that no number has stand for the searches that fail.
  static constexpr uint32_t kNan = 0, kTooFew = ~0u;

  uint32_t rank;
  uint32_t ties = 0;
  int32_t first_slot = 0;  // the number of winners in the members before this one
};

template <class F, int kThreads>
class CutFinder {
 public:
  struct Storage {
    Histogram histogram;
    Found found;
  };

  // A barrier must come before the first search.
  __device__ __forceinline__ explicit CutFinder(Storage& storage) : storage_(storage) {
    storage.histogram.template clear<kThreads>();
  }

  // Every thread of every member calls this. `bins` are the first, and must be coarse.
  template <class Source, class Team>
  __device__ __forceinline__ Cut find(const Source& source, Goal goal, Bins bins, Team& team,
                                      BlockScan<kThreads>& scan) {
    // The k-th element is in [best, worst]. `better` counts the elements before that range.
    uint32_t best = F::kFirstRank, worst = F::kWorstRank;
    Prefix better = {0, 0};
    while (true) {
      const bool nan = __syncthreads_or(storage_.histogram.template count<F, kThreads>(source, bins));
      const Prefix uncounted = Histogram::is_coarse<F>(bins) ? Prefix{0, 0} : better;
      team.search(storage_.histogram, goal.k - uncounted.total, nan, scan, storage_.found);
      __syncthreads();
      Found found = storage_.found;
      if constexpr (!Team::kIsCluster) found.better_in_earlier_members = found.through_in_earlier_members = 0;
      if (found.nan) return {Cut::kNan};

      if (found.bin > 0) {
        best = bins.start + (found.bin << bins.shift);
        better = uncounted + Prefix{found.better_in_earlier_members, found.better};
      }
      if (found.bin < kBins) {
        // The whole bin, even where it passes the old range, since that is what was counted.
        worst = bins.start + min(F::kWorstRank - bins.start, ((found.bin + 1) << bins.shift) - 1);
        const Prefix through = uncounted + Prefix{found.through_in_earlier_members, found.through};
        // A range that wins as a whole needs no further split, unless it reaches -inf and so may hold padding.
        const bool wins_whole = through.total <= goal.k + goal.slack && worst != F::kWorstRank;
        if (best == worst || wins_whole) return cut_at(worst, goal, better, through.before);

        if constexpr (Team::kIsCluster) {
          const Prefix left = {through.before - better.before, through.total - better.total};
          if (team.template can_list<kThreads>(left.total)) {
            team.template search_list<F>(source, best, worst, left, goal.k - better.total, scan, storage_.found);
            const Found last = storage_.found;
            return cut_at(best + last.bin, goal, better + Prefix{last.better_in_earlier_members, last.better},
                          better.before + last.through_in_earlier_members);
          }
        }
      } else if ((worst - bins.start) >> bins.shift < kBins) {
        return {Cut::kTooFew};
      }
      bins = Bins::covering(best, worst);
    }
  }

 private:
  // Padding ties with a real -inf and comes before it. A cut there takes the padding too, into slots below zero.
  static __device__ __forceinline__ Cut cut_at(uint32_t rank, Goal goal, Prefix better, uint32_t through_before) {
    const uint32_t padding = rank == F::kWorstRank ? goal.padding : 0;
    const uint32_t ties = goal.k - better.total + padding, taken = min(through_before - better.before, ties);
    return {rank, ties - taken, int32_t(better.before + taken - padding)};
  }

  Storage& storage_;
};

}  // namespace kernel_grid::topk::gpu
