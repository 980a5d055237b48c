// The maximum and the sums of weights of a row, which a team adds up from those of its strips in a fixed order.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/math.cuh"
#include "kernels/sampling/sample/measure.cuh"
#include "kernels/sampling/sample/post.cuh"
#include "kernels/sampling/sample/settings.h"

namespace kernel_grid::sampling {

// What a survey has to find beyond the maxima.
struct Wants {
  bool weight;
  bool raw_weight;
  bool draw;
  bool best_strips;
};

// Of a part of the row, or of all of it. Both weights are sums relative to `max`, and the raw one has no temperature.
struct alignas(16) Totals {
  float max;
  float weight;
  float raw_weight;
  float other_max;  // It is the maximum of that half of the part in which `max` is not.

  // A row with NaN, or with only -inf, has no result.
  __device__ __forceinline__ bool is_valid() const { return max > -kInfinity; }
};

// Whether top-p keeps a token for sure, because the token alone outweighs all that top-p drops.
__device__ __forceinline__ bool outweighs_the_dropped(float logit, const Settings& settings, const Totals& totals) {
  return weight_of(logit, totals.max, settings.scale()) > (1 - settings.top_p + Weights::kMargin) * totals.weight;
}

// Strips are added up in two levels, of which only the second crosses blocks. A bundle is every kBundles-th strip, so
// it belongs to one block in a team of any size.
inline constexpr uint32_t kBundles = kMaxTeamSize;
static_assert(kMaxStrips == kBundles * kBundles, "both levels add up as many parts");

// In the survey's exchange, the totals of the bundles are followed by the winners of the members.
inline constexpr uint32_t kFirstWinnerLetter = kBundles;

// A finite stand-in for the maximum of tokens that are all -inf, so that their weights are zero and not NaN.
__device__ __forceinline__ float finite_max(float max) { return fmaxf(max, -kMaxFloat); }

// Adds up one part from each lane, always in the same order.
__device__ __forceinline__ Totals add_up(const Totals& part, float scale, Wants wants) {
  Totals sum = {warp_max(part.max), 0, 0, 0};
  const auto of_warp = [&](float weight, float scale) {
    return warp::float_sum(__fmul_rn(weight, weight_of(part.max, finite_max(sum.max), scale)));
  };
  // The two sums take no longer than one, since each mostly waits.
  if (wants.weight | wants.raw_weight) {
    sum.weight = of_warp(part.weight, scale);
    sum.raw_weight = of_warp(part.raw_weight, kLog2E);
  }
  return sum;
}

// After a barrier, each of the block's first warps adds up one of its bundles, and sends the totals to the team.
__device__ __forceinline__ void send_bundles(const Totals* strips, uint32_t row_strips, float scale, Wants wants,
                                             const Post& post) {
  const uint32_t bundle = warp::index(), per_block = kBundles >> team::log_size();
  if (bundle >= per_block) return;
  const uint32_t own_strip = warp::lane() * per_block + bundle;
  Totals part = {-kInfinity, 0, 0};
  if (own_strip * team::size() + team::member() < row_strips) part = strips[own_strip];
  const bool is_odd = warp::lane() % 2;
  const float other_max = fminf(warp_max(is_odd ? part.max : -kInfinity), warp_max(is_odd ? -kInfinity : part.max));
  Totals sum = add_up(part, scale, wants);
  sum.other_max = other_max;
  post.send_to_all(bundle * team::size() + team::member(), sum);
}

// Gives a lane the totals of one bundle. The upper lanes get its other maximum, with no weight.
__device__ __forceinline__ Totals bundle_of_lane(Tray tray) {
  const Totals totals = tray.at<Totals>(warp::lane() % kBundles);
  return warp::lane() < kBundles ? totals : Totals{totals.other_max, 0, 0};
}

// The maxima of disjoint parts of the row, in falling order. So at least n + 1 logits reach values[n].
struct Leaders {
  static constexpr uint32_t kCount = warp::kLanes;

  float values[kCount];

  // The lane's number replaces the last bits of a rank, so that no two are equal. The values lose those bits too.
  // Halving the ranks makes the sign of a difference a comparison.
  __device__ __forceinline__ void rank(float mine) {
    const uint32_t lowered = float_rank(mine) | (2 * warp::kLanes - 1), unique = lowered / 2 - warp::lane();
    uint32_t place = 0;
#pragma unroll
    for (int other = 0; other < warp::kLanes; ++other) place += (warp::broadcast(unique, other) - unique) >> 31;
    values[place] = fmaxf(float_of_rank(lowered), -kInfinity);
  }
};

}  // namespace kernel_grid::sampling
