// The quick way to a row's first few tokens. The n greatest maxima of strips are n logits of the row, so its first n
// tokens reach the least of them, and lie in the strips that do. Every member of a team learns all the maxima during
// the survey, and reads those few strips by itself, so this costs no further exchange.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/logprobs.cuh"
#include "kernels/sampling/sample/shortlist.cuh"
#include "kernels/shared/select/mailbox.cuh"

namespace kernel_grid::sampling {

struct BestStripsStorage {
  // A ticket is the rank of a strip's maximum, with the strip's number in its last bits. The chosen tickets then take
  // the first places.
  alignas(16) uint32_t tickets[kMaxStrips];
  select::Mailbox mailbox;
  uint32_t floor;  // The chosen strips' keys are listed down to this rank of a float.
  uint32_t chosen;
  uint32_t listed;
};

template <class T>
class BestStrips {
 public:
  // It serves this many top tokens at most.
  static constexpr uint32_t kMostTokens = 32;

  // `keys` has room for one from each thread.
  __device__ __forceinline__ BestStrips(BestStripsStorage& storage, const Row<T>& row, Key* keys)
      : storage_(storage), row_(row), keys_(keys) {}

  // Post::open() must follow, which also publishes this mailbox.
  __device__ __forceinline__ void open() const {
    if (threadIdx.x > 0) return;
    storage_.listed = 0;
    if constexpr (team::kCanBeCluster) storage_.mailbox.open();
  }

  // A whole warp calls this for each of its strips.
  __device__ __forceinline__ void announce(uint32_t strip, float max) const {
    const uint32_t ticket = (float_rank(max) & ~(kMaxStrips - 1u)) | strip;
    if (team::size() == 1) {
      if (warp::lane() == 0) storage_.tickets[strip] = ticket;
    } else if constexpr (team::kCanBeCluster) {
      storage_.mailbox.send_if(warp::lane() < team::size(), warp::lane(), &storage_.tickets[strip], ticket);
    }
  }

  // After a barrier, one whole warp chooses the `count` best strips, and those that tie with the last of them. It
  // chooses none if those are too many, or if too few strips have a finite logit.
  __device__ __forceinline__ void choose(uint32_t count) const {
    constexpr uint32_t kPerLane = kMaxStrips / warp::kLanes, kMostStrips = 2 * kMostTokens;
    if constexpr (team::kCanBeCluster) {
      if (team::size() > 1) {
        if (warp::lane() == 0) storage_.mailbox.expect(row_.strips() * sizeof(uint32_t));
        storage_.mailbox.wait(0);
      }
    }
    uint32_t tickets[kPerLane];
#pragma unroll
    for (uint32_t i = 0; i < kPerLane; ++i) {
      const uint32_t strip = i * warp::kLanes + warp::lane();
      tickets[i] = strip < row_.strips() ? storage_.tickets[strip] : ~0u;
    }
    __syncwarp();
    uint32_t chosen = 0, floor = float_rank(-kMaxFloat), next = 0;
#pragma unroll 1
    for (; chosen < kMostStrips; ++chosen) {
      // The tickets that were chosen before wrap around, and become the greatest.
      uint32_t halves[2] = {~0u, ~0u};
#pragma unroll
      for (uint32_t i = 0; i < kPerLane; ++i) halves[i % 2] = min(halves[i % 2], tickets[i] - next);
      const uint32_t ticket = next + __reduce_min_sync(warp::kAllLanes, min(halves[0], halves[1]));
      if (ticket > floor) break;
      if (warp::lane() == 0) storage_.tickets[chosen] = ticket;
      if (chosen + 1 == count) floor = ticket | (kMaxStrips - 1);
      next = ticket + 1;
    }
    if (warp::lane() == 0)
      storage_.floor = floor, storage_.chosen = chosen >= count && chosen < kMostStrips ? chosen : 0;
  }

  // After another barrier, the block lists the keys that reach the floor.
  __device__ __forceinline__ void list() const {
#pragma unroll 1
    for (uint32_t i = warp::index(); i < storage_.chosen; i += kWarps) {
      uint32_t tile = warp::broadcast(storage_.tickets[i], 0) % kMaxStrips * Group<T>::kTileTokens;
#pragma unroll 1
      do {
        const Group<T> group = row_.load(tile);
        const Key end = row_.order().end_at(float_of_rank(storage_.floor));
        append(group, row_.order(), group.up_to(row_.order().rank(end) - 1), keys_, storage_.listed, kThreads);
      } while ((tile += Row<T>::kLap) < row_.width());
    }
  }

  // After a third barrier, this writes the first `count` tokens, and for a greedy row the first one as the drawn token
  // too. It returns false if the list does not hold them.
  __device__ __forceinline__ bool write(const TopTokens<T>& top_tokens, uint32_t count, bool is_greedy) const {
    const uint32_t listed = warp::broadcast(storage_.listed, 0);
    if (listed == 0 || listed > kThreads) return false;
    // A key's place is the number of smaller keys. Four threads count them together, if there are enough threads. The
    // last warps do this, since the first ones have the most to do in the steps that follow.
    const uint32_t sharing = listed <= kThreads / 4 ? 2 : 0, thread = kThreads - 1 - threadIdx.x;
    if ((kWarps - 1 - warp::index()) * warp::kLanes >> sharing >= listed || team::member() > 0) return true;
    const uint32_t mine = thread >> sharing, part = thread - (mine << sharing);
    const Key key = mine < listed ? keys_[mine] : kNoKey;
    uint32_t place = 0;
    in_fours((listed >> sharing) + 1, [&](uint32_t i, bool) {
      const uint32_t other = (i << sharing) + part;
      place += other < listed && keys_[other] < key;
    });
    if (sharing) {
      place += __shfl_xor_sync(warp::kAllLanes, place, 1);
      place += __shfl_xor_sync(warp::kAllLanes, place, 2);
    }
    if (part == 0 && mine < listed && place < count) {
      top_tokens.write(place, key);
      if (is_greedy && place == 0) top_tokens.write_drawn(key);
    }
    __syncwarp();
    return true;
  }

 private:
  BestStripsStorage& storage_;
  const Row<T>& row_;
  Key* keys_;
};

}  // namespace kernel_grid::sampling
