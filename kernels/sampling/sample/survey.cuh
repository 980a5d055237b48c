// The first pass, and for a peaked row the only full one. It finds the maximum and the sums of weights, notes each
// thread's maxima for later passes to skip by, and draws the token if no filter is on.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/draw.cuh"
#include "kernels/sampling/sample/row.cuh"
#include "kernels/sampling/sample/settings.h"

namespace kernel_grid::sampling {

// What a survey has to find beyond the maxima.
struct Wants {
  bool weight;
  bool raw_weight;
  bool leaders;
  bool draw;
};

// Of a part of the row, or of all of it. Both weights are sums relative to `max`, and the raw one has no temperature.
struct alignas(16) Totals {
  float max;
  float weight;
  float raw_weight;
  float other_max;  // It is the maximum of that half of the part in which `max` is not.
};

// Strips are added up in two levels, of which only the second crosses blocks. A bundle is every kBundles-th strip, so
// it belongs to one block in a team of any size.
inline constexpr uint32_t kBundles = kMaxTeamSize;
static_assert(kMaxStrips == kBundles * kBundles, "both levels add up as many parts");

struct SurveyStorage {
  Totals strips[kMaxStrips];
  Totals bundles[kBundles];
};

namespace survey_detail {

// A finite stand-in for the maximum of tokens that are all -inf, so that their weights are zero and not NaN.
__device__ __forceinline__ float finite(float max) { return fmaxf(max, -kMaxFloat); }

template <class T>
__device__ __forceinline__ float weigh(const Group<T>& group, float max, float scale) {
  float even = 0, odd = 0;
#pragma unroll
  for (int i = 0; i < Group<T>::kSize; i += 2) {
    even += weight_of(group.logit(i), max, scale);
    odd += weight_of(group.logit(i + 1), max, scale);
  }
  return even + odd;
}

}  // namespace survey_detail

// Adds up one part from each lane, always in the same order.
__device__ __forceinline__ Totals add_up(const Totals& part, float scale, Wants wants) {
  Totals sum = {warp_max(part.max), 0, 0, 0};
  const auto of_warp = [&](float weight, float scale) {
    return warp::float_sum(__fmul_rn(weight, weight_of(part.max, survey_detail::finite(sum.max), scale)));
  };
  if (wants.weight) sum.weight = of_warp(part.weight, scale);
  if (wants.raw_weight) sum.raw_weight = of_warp(part.raw_weight, kLog2E);
  return sum;
}

// Reads this warp's strips. `group` is its first, whose load is already under way.
template <class T>
__device__ __forceinline__ void read_strips(const Row<T>& row, Group<T> group, float scale, Wants wants, Draw<T>& draw,
                                            Winners& winners, SurveyStorage& storage) {
  using namespace survey_detail;
  Totals lane = {-kInfinity, 0, 0};
  uint32_t slot = 0, tile = 0, next = row.strip_start(0);
  if (row.slots() == 0) return;
  while (true) {
    const bool ends_strip = ++tile == row.tiles_per_strip();
    next = ends_strip ? row.strip_start(slot + 1) : next + Group<T>::kTileTokens;
    const float group_max = group.max(), old_max = lane.max;
    lane.max = select::ptx::max_or_nan(old_max, group_max);
    const float base = finite(lane.max);
    if (wants.weight) lane.weight = fmaf(lane.weight, weight_of(old_max, base, scale), weigh(group, base, scale));
    if (wants.raw_weight) {
      lane.raw_weight = fmaf(lane.raw_weight, weight_of(old_max, base, kLog2E), weigh(group, base, kLog2E));
    }
    if (wants.draw) draw.consider(row, group, group_max, winners);

    const bool is_last = ends_strip && slot + 1 == row.slots();
    if (!is_last) group = row.load(next);
    if (!ends_strip) continue;
    row.slot_max(slot) = lane.max;
    const Totals strip = add_up(lane, scale, wants);
    if (warp::lane() == 0) storage.strips[slot * kWarps + threadIdx.x / warp::kLanes] = strip;
    if (is_last) break;
    lane = {-kInfinity, 0, 0};
    tile = 0;
    ++slot;
  }
}

// After a barrier, each of the block's first warps adds up one of its bundles.
__device__ __forceinline__ void add_up_bundles(uint32_t strips, float scale, Wants wants, SurveyStorage& storage) {
  const uint32_t bundle = warp::index(), per_block = kBundles >> team::log_size();
  if (bundle >= per_block) return;
  const uint32_t own_strip = warp::lane() * per_block + bundle;
  Totals part = {-kInfinity, 0, 0};
  if (own_strip * team::size() + team::member() < strips) part = storage.strips[own_strip];
  Totals sum = add_up(part, scale, wants);
  if (wants.leaders) {
    const bool is_odd = warp::lane() % 2;
    sum.other_max = fminf(warp_max(is_odd ? part.max : -kInfinity), warp_max(is_odd ? -kInfinity : part.max));
  }
  if (warp::lane() == 0) storage.bundles[bundle] = sum;
}

// After a team sync, this gives a lane the totals of one bundle. The upper lanes get its other maximum, with no weight.
__device__ __forceinline__ Totals bundle_of_lane(const SurveyStorage& storage, Wants wants) {
  const uint32_t bundle = warp::lane() % kBundles;
  const Totals totals = team::of(bundle & (team::size() - 1), storage.bundles[bundle >> team::log_size()]);
  return warp::lane() < kBundles ? totals : Totals{wants.leaders ? totals.other_max : -kInfinity, 0, 0};
}

// The maxima of disjoint parts of the row, in falling order. So at least n + 1 logits reach values[n].
struct Leaders {
  static constexpr uint32_t kCount = warp::kLanes;

  float values[kCount];

  // The lane's number replaces the last bits of a rank, so that no two are equal. The values lose those bits too.
  __device__ __forceinline__ void rank(float mine) {
    const uint32_t lowered = float_rank(mine) | (warp::kLanes - 1), unique = lowered - warp::lane();
    uint32_t place = 0;
#pragma unroll
    for (int other = 0; other < warp::kLanes; ++other) place += warp::broadcast(unique, other) < unique;
    values[place] = fmaxf(__uint_as_float(select::Format<float>::bits_of(lowered)), -kInfinity);
  }
};

}  // namespace kernel_grid::sampling
