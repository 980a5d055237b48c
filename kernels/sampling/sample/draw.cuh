// Finds the token with the best score, which is its scaled logit plus its Gumbel noise, in units of log 2. Exact scores
// are costly. So each thread first notes a cheap upper bound for each of its slots, and only the few slots whose bound
// reaches the best score so far are scored. The same bounds serve any later draw from fewer tokens.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/noise.h"
#include "kernels/sampling/sample/post.cuh"
#include "kernels/sampling/sample/row.cuh"

namespace kernel_grid::sampling {

struct alignas(16) Winner {
  float score;
  float noise;
  Key key;

  static __device__ __forceinline__ Winner none() { return {-kInfinity, -kInfinity, kNoKey}; }
};

// Where the winners of a block's warps meet.
struct Winners {
  union {
    Winner of_warps[kWarps];
    // The survey has each warp's best ticket here instead, and after those each one's second best.
    uint32_t best_tickets[2 * kWarps];
  };
  uint32_t bar;  // It is the rank of a score that the block has reached. A pass starts with that of -inf.

  __device__ __forceinline__ void reset_bar() { bar = float_rank(-kInfinity); }
};

// A bound of the scores of each thread's tokens in each of its slots. It is kept as a ticket: its rank, with the
// numbers of the slot and the lane in the last bits. Clearing those bits only raises the bound.
struct Bounds {
  static constexpr uint32_t kSlots = kMaxStrips / kWarps, kOwners = kSlots * warp::kLanes;
  static constexpr uint32_t kNoTicket = ~0u;

  uint32_t tickets[kSlots][kThreads];

  __device__ __forceinline__ uint32_t note(uint32_t slot, float bound) {
    return tickets[slot][threadIdx.x] = (float_rank(bound) & -kOwners) | slot * warp::kLanes | warp::lane();
  }

  static __device__ __forceinline__ uint32_t rank_of(uint32_t ticket) { return ticket & -kOwners; }
  static __device__ __forceinline__ uint32_t slot_of(uint32_t ticket) { return ticket % kOwners / warp::kLanes; }
  static __device__ __forceinline__ uint32_t lane_of(uint32_t ticket) { return ticket % warp::kLanes; }
};

template <class T>
class Draw {
 public:
  __device__ __forceinline__ Draw(Order<T> order, Noise noise, float scale)
      : order_(order), noise_(noise), scale_(scale) {}

  __device__ __forceinline__ void consider(Key key) { consider(key, order_.logit(key), order_.token(key)); }

  // A tight bound of the scores of a group.
  __device__ __forceinline__ float bound_of(const Group<T>& group) const {
    float bound = -kInfinity;
#pragma unroll
    for (int i = 0; i < Group<T>::kSize; ++i) {
      bound = fmaxf(bound, bound_of(group.logit(i), noise_.rough_hash(group.first + Group<T>::offset(i))));
    }
    return bound;
  }

  // Notes bounds for the slots that are `open`, a bit for each, without reading the row. They are looser than those of
  // groups, since they pair a slot's maximum with its least hash.
  __device__ __forceinline__ void bound_unread(const Row<T>& row, uint32_t open, Bounds& bounds) const {
    // This many hashes keep the integer units busy. More would only lengthen the code.
    constexpr int kAtOnce = 16;
    uint32_t least = ~0u;
    row.for_each_tile(open, [&](uint32_t tile, uint32_t, bool) {
      const uint32_t first = tile + warp::lane() * Group<T>::kPerVector;
#pragma unroll 1
      for (uint32_t at = first; at < first + Group<T>::kTileTokens; at += Group<T>::offset(kAtOnce)) {
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) least = min(least, noise_.rough_hash(at + Group<T>::offset(i)));
      }
      if (tile >= row.width() || !row.ends_strip(tile)) return;
      bounds.note(row.slot_of(tile), bound_of(row.slot_max(row.slot_of(tile)), least));
      least = ~0u;
    });
  }

  // Considers the keys below `end` in the slots that are `open`. The warp takes the slot with the highest bound among
  // all its lanes, until none is left whose bound reaches the block's best score.
  __device__ __forceinline__ void consider_slots(const Row<T>& row, uint32_t open, Key end, Bounds& bounds,
                                                 Winners& winners) {
    uint32_t bar = float_rank(-kInfinity), block_bar = bar;
#pragma unroll 1
    while (true) {
      uint32_t ticket = Bounds::kNoTicket;
      in_fours(row.slots(), [&](uint32_t slot, bool) {
        ticket = min(ticket, bounds.tickets[slot][threadIdx.x] | ((open >> slot & 1) - 1));
      });
      const uint32_t called = __reduce_min_sync(warp::kAllLanes, ticket);
      // The warp's own bar often ends the loop, which then need not wait for that of the block.
      if (Bounds::rank_of(called) > bar || Bounds::rank_of(called) > warp::broadcast(block_bar, 0)) break;
      if (ticket == called) open &= ~(1u << Bounds::slot_of(called));
      row.for_each_token_of(Bounds::lane_of(called), Bounds::slot_of(called), [&](uint32_t bits, uint32_t token) {
        if (const Key key = order_.key(bits, token); key < end) consider(key, order_.to_logit(bits), token);
      });
      bar = bar_of_warp();
      if (warp::lane() == 0) block_bar = atomicMin(&winners.bar, bar);
      __syncwarp();
    }
  }

  // Finds the block's winner among all finite logits, from the bounds of groups and the warps' best tickets. Those are
  // so tight that the first slot nearly always settles it, so one warp does this alone, and leaves the SM to others.
  // It gives up, with a score of +inf, if it needs many slots or meets an infinite bound. Bounds of -inf are left out.
  __device__ __forceinline__ Winner search_block(const Row<T>& row, const Bounds& bounds, const Winners& winners) {
    constexpr int kMostSlots = 8;
    uint32_t ticket = winners.best_tickets[warp::lane()];
    uint32_t bar = float_rank(-kMaxFloat), called = __reduce_min_sync(warp::kAllLanes, ticket);
#pragma unroll 1
    for (int left = kMostSlots; Bounds::rank_of(called) <= bar; --left) {
      if (left == 0 || called < float_rank(kMaxFloat)) return {kInfinity, 0, kNoKey};
      const uint32_t holder = last_lane_with(ticket == called), owner = holder % kWarps;
      const Row<T> theirs = row.of_warp(owner);
      // A warp's second ticket gives way to its next, which is the least that is greater.
      uint32_t next = Bounds::kNoTicket;
      if (holder >= kWarps) {
#pragma unroll 1
        for (uint32_t slot = 0; slot < theirs.slots(); ++slot) {
          const uint32_t other = bounds.tickets[slot][owner * warp::kLanes + warp::lane()];
          if (other > called) next = min(next, other);
        }
        next = __reduce_min_sync(warp::kAllLanes, next);
      }
      if (warp::lane() == holder) ticket = next;
      const uint32_t current = called;
      called = __reduce_min_sync(warp::kAllLanes, ticket);
      // A logit of -inf may be considered, since a slot whose bound is finite also holds a token that beats it.
      theirs.for_each_token_of(Bounds::lane_of(current), Bounds::slot_of(current), [&](uint32_t bits, uint32_t token) {
        consider(order_.key(bits, token), order_.to_logit(bits), token);
      });
      bar = min(bar, bar_of_warp());
    }
    const int best = best_lane(best_);
    return {__shfl_sync(warp::kAllLanes, best_.score, best), __shfl_sync(warp::kAllLanes, best_.noise, best),
            __shfl_sync(warp::kAllLanes, best_.key, best)};
  }

  // The winner rises in three steps. Every warp takes the first. After a barrier, any whole warp may take the second,
  // and one of them sends its result to the team. The third is on the letters of all members, from place `first` on.
  __device__ __forceinline__ void publish_warp(Winners& winners) const {
    if (best_lane(best_) == warp::lane()) winners.of_warps[threadIdx.x / warp::kLanes] = best_;
  }

  __device__ __forceinline__ Winner of_block(const Winners& winners) const {
    return winners.of_warps[best_lane(winners.of_warps[warp::lane() % kWarps], warp::lane() < kWarps)];
  }

  // The result is kNoKey if a member has given up.
  __device__ __forceinline__ Key of_team(Tray tray, uint32_t first) const {
    const Winner mine = tray.at<Winner>(first + (warp::lane() & (team::size() - 1)));
    const Key best = __shfl_sync(warp::kAllLanes, mine.key, best_lane(mine, warp::lane() < team::size()));
    return __any_sync(warp::kAllLanes, mine.score == kInfinity && mine.key == kNoKey) ? kNoKey : best;
  }

 private:
  __device__ __forceinline__ void consider(Key key, float logit, uint32_t token) {
    const float noise = -fast_log2(exponential(noise_.hash(token)));
    const Winner rival = {fmaf(logit, scale_, noise), noise, key};
    if (rival.score > best_.score || (rival.score == best_.score && wins_tie(rival, best_))) best_ = rival;
  }

  // The rank that a bound must reach for its slot to hold a better token than this warp has.
  __device__ __forceinline__ uint32_t bar_of_warp() const {
    return __reduce_min_sync(warp::kAllLanes, float_rank(lowered(best_.score)));
  }

  // A cheap upper bound of a score, but for the errors that lowered() allows for.
  __device__ __forceinline__ float bound_of(float logit, uint32_t rough_hash) const {
    return fmaf(logit, scale_, -fast_log2(float(rough_hash)));
  }

  // A score cannot be taken relative to the row's maximum, which is not yet known. So large ones lose the digits of
  // their noise, and a tie is decided in doubles. If those tie too, the noise decides, so that equal logits are drawn
  // evenly however large they are. This order is total, and so the winner does not depend on who compares which.
  __device__ __forceinline__ bool wins_tie(const Winner& one, const Winner& other) const {
    const auto exact = [&](const Winner& each) {
      return fma(double{order_.logit(each.key)}, double{scale_}, double{each.noise});
    };
    if (other.key == kNoKey) return true;
    if (exact(one) != exact(other)) return exact(one) > exact(other);
    return one.noise != other.noise ? one.noise > other.noise : one.key < other.key;
  }

  // The lane with the best winner among those that take part. Lane 0 must, and is the result if none has a winner.
  __device__ __forceinline__ int best_lane(const Winner& mine, bool takes_part = true) const {
    takes_part &= mine.key != kNoKey;
    const uint32_t rank = takes_part ? float_rank(mine.score) : ~0u;
    uint32_t tied = __ballot_sync(warp::kAllLanes, (rank == __reduce_min_sync(warp::kAllLanes, rank)) & takes_part);
#pragma unroll 1
    while (tied & (tied - 1)) {
      // Only the lanes that beat the last of the tied ones stay in. If none does, that one has won.
      const int last = 31 - __clz(tied);
      const Winner other = {mine.score, __shfl_sync(warp::kAllLanes, mine.noise, last),
                            __shfl_sync(warp::kAllLanes, mine.key, last)};
      const uint32_t better = tied & __ballot_sync(warp::kAllLanes, wins_tie(mine, other));
      tied = better ? better : 1u << last;
    }
    return 31 - __clz(tied | 1);
  }

  // 2^32 times -log(1 - u), where u = (hash + 0.5) / 2^32. It is at least the hash, which gives bound_of(). A small
  // u takes the series, since 1 - u would lose its digits.
  static __device__ __forceinline__ float exponential(uint32_t hash) {
    constexpr float kLn2 = 0.693147181f, kSeriesEnd = 1.0f / 16;
    const float scaled = float(hash) + 0.5f, u = scaled * 0x1p-32f;
    const float series = scaled * fmaf(u, fmaf(u, fmaf(u, 1.0f / 4, 1.0f / 3), 1.0f / 2), 1);
    const float complement = (float(~hash) + 0.5f) * 0x1p-32f;
    return u < kSeriesEnd ? series : fast_log2(complement) * (-kLn2 * 0x1p32f);
  }

  // Leaves room for the errors of a bound: those of the rough hash and the logarithm, and its own rounding.
  static __device__ __forceinline__ float lowered(float score) {
    const float finite = fminf(score, kMaxFloat);
    return finite - fmaf(fabsf(finite), 0x1p-21f, 0x1p-10f);
  }

  Order<T> order_;
  Noise noise_;
  float scale_;
  Winner best_ = Winner::none();
};

}  // namespace kernel_grid::sampling
