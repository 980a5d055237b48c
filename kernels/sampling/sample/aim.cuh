// Guesses how far down a row its kept set reaches, from the maxima that the survey noted, without reading the row.
// Each maximum is a logit of the row, so their count and their weight above some floor are lower bounds of the row's.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/histogram.cuh"
#include "kernels/sampling/sample/settings.h"
#include "kernels/sampling/sample/shortlist.cuh"
#include "kernels/sampling/sample/totals.cuh"

namespace kernel_grid::sampling {

struct Aim {
  Key end;    // No key from here on is kept.
  Key reach;  // The keys below it probably fit a shortlist and hold the kept set. It is zero if there is no such hope.
};

// For a small k, the survey's leaders are close enough. A row with few strips has too few of them.
__device__ __forceinline__ bool aims_by_leaders(const Settings& settings, uint32_t strips) {
  constexpr uint32_t kSmallK = 8;
  return settings.top_k == 1 || (settings.top_k > 0 && settings.top_k <= kSmallK && strips >= Leaders::kCount);
}

// Bins of the distance below the maximum, by the leading bits of that float. There are 32 in each octave from 2^-20 to
// 2^12, so they serve logits of any spread. The last one takes all greater distances, and has no edge.
struct DistanceBins {
  static constexpr int kDroppedBits = 23 - 5;
  static constexpr int kFirst = (127 - 20) << 5;

  static __device__ __forceinline__ uint32_t of(float distance) {
    return min(max((__float_as_int(distance) >> kDroppedBits) - kFirst, 0), int(kBins) - 1);
  }
  static __device__ __forceinline__ float edge(uint32_t bin) {
    return __int_as_float((bin + 1 + kFirst) << kDroppedBits);
  }
};

// The histogram must be clear. `spare` is as for its search.
template <class T>
__device__ __forceinline__ Aim take_aim(const Row<T>& row, const Settings& settings, const Totals& totals,
                                        const Leaders& leaders, Key end, Histogram& histogram, uint64_t* spare) {
  constexpr uint32_t kCapacity = kShortlistCapacity;
  const Order<T> order = row.order();
  const float max = totals.max;
  if (aims_by_leaders(settings, row.strips())) {
    end = min(end, order.end_at(settings.top_k == 1 ? max : leaders.values[settings.top_k - 1]));
    return {end, end};
  }
  // A row that weighs as much as this many of its heaviest token seldom has a nucleus that a shortlist can hold.
  constexpr float kFlatWeight = 256;
  const bool weighs = settings.weighs_whole_row();
  if (weighs && settings.top_k == 0 && totals.weight > kFlatWeight && row.width() > kCapacity) return {end, 0};

  // A bin counts maxima in its high word, and sums their shares of the row's weight in its low word.
  constexpr float kWhole = 0x1p30f;
  const float floor = order.floor_of(end), scale = settings.scale(), unit = __fdividef(kWhole, totals.weight);
  // For a k well under the number of threads, one maximum from each thread is nearly as good as all.
  const bool one_each = !weighs && settings.top_k > 0 && settings.top_k <= kThreads / 4;
  const auto count_in = [&](float logit) {
    if (logit < floor) return;
    const uint32_t bin = DistanceBins::of(max - logit);
    atomicAdd(&histogram.high[bin], 1);
    if (weighs) atomicAdd(&histogram.low[bin], uint32_t(weight_of(logit, max, scale) * unit));
  };
  float own_max = -kInfinity;
  const auto logit_in = [&](uint32_t slot, bool exists) { return exists ? row.slot_max(slot) : -kInfinity; };
  if (one_each) {
    in_fours(row.slots(), [&](uint32_t slot, bool exists) { own_max = fmaxf(own_max, logit_in(slot, exists)); });
    count_in(own_max);
  } else {
    in_fours(row.slots(), [&](uint32_t slot, bool exists) { count_in(logit_in(slot, exists)); });
  }

  const uint32_t maxima = row.strips() * warp::kLanes;
  const uint32_t enough_weight = weighs ? uint32_t((settings.top_p + Weights::kMargin) * kWhole) : ~0u;
  // Without top-k, the search gives up at the maxima that so many tokens would hit, scattered at random. The rest of
  // the shortlist is for the last bin. Once most maxima are hit, they say little about the number of tokens.
  constexpr float kMostTokens = 0.78f * kCapacity, kMostHit = 0.75f;
  const float hit = fminf(1 - __expf(__fdividef(-kMostTokens, maxima)), kMostHit);
  const uint32_t enough_count = settings.top_k ? settings.top_k : uint32_t(hit * maxima);
  const Found found = histogram.search(
      spare, [&](uint64_t sum, uint64_t) { return sum >> 32 >= enough_count || uint32_t(sum) >= enough_weight; });
  const uint32_t count = found.through >> 32, weight = uint32_t(found.through);

  const bool stopped = found.bin < kBins - 1;
  const Key reach = stopped ? min(end, order.end_at(__fsub_rd(max, DistanceBins::edge(found.bin)))) : end;
  if (settings.top_k || weight >= enough_weight) end = reach;
  if (row.width() <= kCapacity) return {end, end};

  // Tokens scattered at random are about this many when they have hit `count` of the maxima.
  const float tokens = -float(maxima) * __logf(1 - __fdividef(count, maxima));
  // A heavy token hides behind a heavier one in its group. So maxima with half of the weight still show a peaked row.
  const bool may_hold_all = reach == end || weight >= enough_weight / 2;
  return {end, tokens <= kCapacity && may_hold_all ? reach : 0};
}

}  // namespace kernel_grid::sampling
