// Finds the token with the best score, which is its scaled logit plus its Gumbel noise, in units of log 2.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/noise.h"
#include "kernels/sampling/sample/row.cuh"

namespace kernel_grid::sampling {

// The score is a double because it cannot be taken relative to the row's maximum, which is not yet known.
struct alignas(16) Winner {
  double score;
  Key key;

  static __device__ __forceinline__ Winner none() { return {-double{kInfinity}, kNoKey}; }
};

// Where the winners of a block's warps meet, and where the block's own waits for the rest of the team.
struct Winners {
  Winner of_warps[kWarps];
  Winner of_block;
  uint32_t bar;  // It is the rank of a score that the block has reached. A pass starts with that of -inf.

  __device__ __forceinline__ void reset_bar() { bar = float_rank(-kInfinity); }
};

// Equal scores go to the smaller hash. So the order is total, and tied logits are drawn evenly however large they are.
template <class T>
class Draw {
 public:
  __device__ __forceinline__ Draw(Order<T> order, Noise noise, float scale)
      : order_(order), noise_(noise), scale_(scale) {}

  __device__ __forceinline__ void consider(Key key) {
    const uint32_t hash = hash_of(key);
    const double score = fma(double{order_.logit(key)}, double{scale_}, double{-fast_log2(exponential(hash))});
    if (score > best_.score || (score == best_.score && hash < hash_of(best_.key))) best_ = {score, key};
  }

  // Considers all finite logits of one group in each lane.
  __device__ __forceinline__ void consider(const Row<T>& row, const Group<T>& group, float group_max,
                                           Winners& winners) {
    float bound = -kInfinity;
#pragma unroll
    for (int i = 0; i < Group<T>::kSize; ++i) {
      bound = fmaxf(bound, bound_of(group.logit(i), noise_.rough_hash(group.first + Group<T>::offset(i))));
    }
    score_groups(row, group.first, bound, group_max > -kInfinity, winners, kNoKey);
  }

  // Considers the keys below `end` of each lane's group in the tile at `start`, of which no logit is above `max`. The
  // bound pairs that maximum with the least hash, so it needs no logit, and most groups are never read.
  __device__ __forceinline__ void consider_unread(const Row<T>& row, uint32_t start, float max, Winners& winners,
                                                  Key end) {
    const uint32_t first = start + warp::lane() * Group<T>::kPerVector;
    uint32_t least = ~0u;
#pragma unroll
    for (int i = 0; i < Group<T>::kSize; ++i) least = min(least, noise_.rough_hash(first + Group<T>::offset(i)));
    const float floor = order_.logit_of_rank(order_.last_rank(end, first));
    score_groups(row, first, bound_of(max, least), max >= floor, winners, end);
  }

  // The winner rises in three steps, with a barrier between the first two, and a team sync between the last two. Every
  // warp takes the first step. Any whole warp may take the others.
  __device__ __forceinline__ void publish_warp(Winners& winners) const {
    if (is_best(best_)) winners.of_warps[threadIdx.x / warp::kLanes] = best_;
  }

  __device__ __forceinline__ void publish_block(Winners& winners) const {
    const Winner mine = warp::lane() < kWarps ? winners.of_warps[warp::lane()] : Winner::none();
    if (is_best(mine)) winners.of_block = mine;
  }

  __device__ __forceinline__ Key of_block(const Winners& winners) const {
    const Winner mine = warp::lane() < kWarps ? winners.of_warps[warp::lane()] : Winner::none();
    return __shfl_sync(warp::kAllLanes, mine.key, best_lane(mine));
  }

  __device__ __forceinline__ Key of_team(const Winners& winners) const {
    const Winner mine = warp::lane() < team::size() ? team::of(warp::lane(), winners.of_block) : Winner::none();
    return __shfl_sync(warp::kAllLanes, mine.key, best_lane(mine));
  }

 private:
  // A cheap upper bound of a score, but for the errors that lowered() allows for.
  __device__ __forceinline__ float bound_of(float logit, uint32_t rough_hash) const {
    return fmaf(logit, scale_, -fast_log2(float(rough_hash)));
  }

  // Where the bound of a lane's group reaches the block's best score, which soon becomes rare, the whole warp scores
  // that group, one token a lane.
  __device__ __forceinline__ void score_groups(const Row<T>& row, uint32_t own_first, float bound, bool takes_part,
                                               Winners& winners, Key end) {
    constexpr uint32_t kNobody = ~0u;
    // The highest bound goes first. Its last bits make way for the number of its lane.
    uint32_t ticket = takes_part ? (float_rank(bound) & ~(warp::kLanes - 1u)) | warp::lane() : kNobody;
    while (true) {
      const uint32_t called = __reduce_min_sync(warp::kAllLanes, bound >= bar_ ? ticket : kNobody);
      if (called == kNobody) break;
      if (ticket == called) ticket = kNobody;
      const uint32_t first = warp::broadcast(own_first, called % warp::kLanes);
      const uint32_t token = first + Group<T>::offset(warp::lane() % Group<T>::kSize);
      const uint32_t bits = row.bits(token);
      const Key key = order_.key(bits, token);
      if (warp::lane() < Group<T>::kSize && order_.to_logit(bits) > -kInfinity && key < end) consider(key);
      uint32_t bar = __reduce_min_sync(warp::kAllLanes, float_rank(lowered(best_.score)));
      if (warp::lane() == 0) bar = min(bar, atomicMin(&winners.bar, bar));
      bar_ = __uint_as_float(select::Format<float>::bits_of(warp::broadcast(bar, 0)));
    }
  }

  __device__ __forceinline__ uint32_t hash_of(Key key) const { return noise_.hash(order_.token(key)); }

  // The leading word of the score nearly always decides.
  __device__ __forceinline__ int best_lane(const Winner& mine) const {
    const int64_t bits = __double_as_longlong(mine.score);
    const uint64_t rank = bits < 0 ? bits : bits ^ INT64_MAX;
    const auto has_least = [](bool runs, uint32_t word) {
      return (word == __reduce_min_sync(warp::kAllLanes, runs ? word : ~0u)) & runs;
    };
    const bool runs = has_least(mine.key != kNoKey, rank >> 32);
    const uint32_t running = __ballot_sync(warp::kAllLanes, runs);
    if ((running & (running - 1)) == 0) return 31 - __clz(running | 1);
    return first_lane_with(has_least(has_least(runs, uint32_t(rank)), hash_of(mine.key)));
  }

  __device__ __forceinline__ bool is_best(const Winner& mine) const { return best_lane(mine) == warp::lane(); }

  // 2^32 times -log(1 - u), where u = (hash + 0.5) / 2^32. It is at least the hash, which gives bound_of(). A small
  // u takes the series, since 1 - u would lose its digits.
  static __device__ __forceinline__ float exponential(uint32_t hash) {
    constexpr float kLn2 = 0.693147181f, kSeriesEnd = 1.0f / 16;
    const float scaled = float(hash) + 0.5f, u = scaled * 0x1p-32f;
    const float series = scaled * fmaf(u, fmaf(u, fmaf(u, 1.0f / 4, 1.0f / 3), 1.0f / 2), 1);
    const float complement = (float(~hash) + 0.5f) * 0x1p-32f;
    return u < kSeriesEnd ? series : fast_log2(complement) * (-kLn2 * 0x1p32f);
  }

  // Leaves room for the errors of a bound: those of the rough hash and the logarithm, and its rounding to a float.
  static __device__ __forceinline__ float lowered(double score) {
    const float rounded = fminf(float(score), kMaxFloat);
    return rounded - fmaf(fabsf(rounded), 0x1p-21f, 0x1p-10f);
  }

  Order<T> order_;
  Noise noise_;
  float scale_;
  float bar_ = -kInfinity;
  Winner best_ = Winner::none();
};

}  // namespace kernel_grid::sampling
