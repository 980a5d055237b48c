// The keys of one range of a row, in shared memory. Every block of a team holds them all, and works on them by itself.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/draw.cuh"
#include "kernels/sampling/sample/measure.cuh"
#include "kernels/sampling/sample/row.cuh"
#include "kernels/shared/select/sort.cuh"

namespace kernel_grid::sampling {

// Up to this many keys are sorted by counting, for each, those that are smaller.
inline constexpr uint32_t kFewKeys = 128;

// Sorts keys in shared memory that has room for kFewKeys. A barrier must come before it, and it ends with one.
__device__ __forceinline__ void sort_few(Key* keys, uint32_t count) {
  constexpr uint32_t kThreadsPerKey = kThreads / kFewKeys;
  const uint32_t mine = threadIdx.x / kThreadsPerKey, part = threadIdx.x % kThreadsPerKey;
  const Key key = mine < count ? keys[mine] : 0;
  uint32_t place = 0;
  if (mine < count) {
    in_fours(ceil_div(count, kThreadsPerKey), [&](uint32_t i, bool) {
      const uint32_t other = i * kThreadsPerKey + part;
      place += (keys[other] < key) & (other < count);
    });
  }
#pragma unroll
  for (uint32_t distance = 1; distance < kThreadsPerKey; distance *= 2) {
    place += __shfl_xor_sync(warp::kAllLanes, place, distance);
  }
  __syncthreads();
  if (mine < count && part == 0) keys[place] = key;
  __syncthreads();
}

// Appends the keys of a group's elements that have a bit in `mask`. Those that do not fit are only counted.
template <class T>
__device__ __forceinline__ void append(const Group<T>& group, Order<T> order, uint32_t mask, Key* keys, uint32_t& count,
                                       uint32_t capacity) {
  if (mask == 0) return;
  uint32_t place = atomicAdd(&count, __popc(mask));
  if (place + __popc(mask) > capacity) return;
  for (; mask; mask &= mask - 1) keys[place++] = group.key(order, __ffs(mask) - 1);
}

// With this many, a block needs about 80 KB of shared memory, which every supported GPU has.
inline constexpr uint32_t kShortlistCapacity = 4096;

// The members of a cluster post each other their keys, if each has no more than its share of this many.
inline constexpr uint32_t kPostedKeys = 256;

struct ShortlistStorage {
  // A list overwrites the bounds of a draw.
  union {
    Key keys[kShortlistCapacity];
    Bounds bounds;
  };
  union {
    Letter letters[kPostedKeys / 2];
    Key keys[kPostedKeys];
  } posted;
  uint64_t of_warps[kWarps];
  Key cut;
  uint32_t own_count;
  uint32_t others_count;

  // A barrier must come between this and the making of a list.
  __device__ __forceinline__ void clear() {
    if (threadIdx.x == 0) own_count = others_count = 0;
  }
};

// The whole team makes a list in two steps: each block adds its own keys, and then the members share them. The keys
// are in no particular order.
template <class T>
class Shortlist {
 public:
  __device__ __forceinline__ Shortlist(ShortlistStorage& storage, Order<T> order) : list_(storage), order_(order) {}

  // Adds the elements of a group that have a bit in `mask`.
  __device__ __forceinline__ void add(const Group<T>& group, uint32_t mask) const {
    append(group, order_, mask, list_.keys, list_.own_count, kShortlistCapacity);
  }

  // Adds the block's keys below `end`, of which none is at -inf.
  __device__ __forceinline__ void add_below(const Row<T>& row, Key end) const {
    // A warp reads up to this many slots together, one after the other. With more, each lane reads its own.
    constexpr uint32_t kFewSlots = 2;
    uint32_t wanted = row.slots_below(end);
    uint32_t count = warp::sum(__popc(wanted));
    if (count > kFewSlots) {
      return row.for_each_group(wanted, [&](const Group<T>& group) { add(group, group.below(order_, end)); });
    }
#pragma unroll 1
    for (; count > 0; --count) {
      const uint32_t owner = first_lane_with(wanted), slot = warp::broadcast(__ffs(wanted) - 1, owner);
      if (warp::lane() == owner) wanted &= wanted - 1;
      row.for_each_token_of(owner, slot, [&](uint32_t bits, uint32_t token) {
        const Key key = order_.key(bits, token);
        if (key >= end) return;
        if (const uint32_t place = atomicAdd(&list_.own_count, 1); place < kShortlistCapacity) list_.keys[place] = key;
      });
    }
  }

  // Each block appends the keys of the other members to its own.
  __device__ __forceinline__ void share(Post& post) {
    __syncthreads();
    const uint32_t own = size_ = list_.own_count;
    if (team::size() == 1) return;

    // Each member sends its count, and as many keys as it has room for, two in a letter.
    post.expect(kPostedKeys / 2 + team::size());
    const uint32_t room = kPostedKeys >> team::log_size();
    const auto member_at = [&](uint32_t place) { return (place << team::log_size()) / kPostedKeys; };
    if (const uint32_t place = 2 * threadIdx.x; place < kPostedKeys) {
      const uint32_t i = place & (room - 1);
      const Key one = i < own ? list_.keys[i] : 0, another = i + 1 < own ? list_.keys[i + 1] : 0;
      const Letter letter = {uint32_t(one), uint32_t(one >> 32), uint32_t(another), uint32_t(another >> 32)};
      post.send_if(true, member_at(place), list_.posted.letters[(team::member() * room + i) / 2], letter);
    } else if (warp::index() == kWarps - 1) {
      post.send_to_all(team::member(), Letter{own});
    }
    const Tray tray = post.receive();
    const uint32_t count = warp::lane() < team::size() ? tray.letters[warp::lane()].x : 0;
    size_ = warp::sum(count);
    if (__any_sync(warp::kAllLanes, count > room)) {
      if (fits()) fetch_from_others(own);
      return;
    }
    if (const uint32_t from = member_at(threadIdx.x); from < team::size() && from != team::member()) {
      if ((threadIdx.x & (room - 1)) < tray.letters[from].x) {
        list_.keys[own + atomicAdd(&list_.others_count, 1)] = list_.posted.keys[threadIdx.x];
      }
    }
    __syncthreads();
  }

  // If it does not, nothing else may be asked of the list.
  __device__ __forceinline__ bool fits() const { return size_ <= kShortlistCapacity; }

  __device__ __forceinline__ uint32_t size() const { return size_; }
  __device__ __forceinline__ Key operator[](uint32_t i) const { return list_.keys[i]; }
  __device__ __forceinline__ void sort() const {
    if (size_ <= kFewKeys) return sort_few(list_.keys, size_);
    select::sort_keys<kThreads>(list_.keys, size_);
  }

  // Calls visit(key) for this thread's share of the keys below `end`.
  template <class Visit>
  __device__ __forceinline__ void for_each(Key end, Visit visit) const {
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < size_; i += kThreads) {
      if ((*this)[i] < end) visit((*this)[i]);
    }
  }

  __device__ __forceinline__ uint64_t weigh(const Weights& weights, Key end) const {
    uint64_t sum = 0;
    for_each(end, [&](Key key) { sum += weights(order_.logit(key)); });
    return warp_sum(share_among_warps(warp_sum(sum)));
  }

  __device__ __forceinline__ Key draw(Draw<T> draw, Winners& winners, Key end) const {
    if (size_ == 1) return (*this)[0];
    for_each(end, [&](Key key) { draw.consider(key); });
    draw.publish_warp(winners);
    __syncthreads();
    return draw.of_block(winners).key;
  }

  // The end of the shortest prefix of the sorted keys below `end` whose weight reaches the goal, or zero if none does.
  __device__ __forceinline__ Key cut(const Weights& weights, Key end, Goal goal) const {
    const uint32_t per_thread = ceil_div(size_, kThreads), first = threadIdx.x * per_thread;
    const uint32_t last = min(first + per_thread, size_);
    const auto weight = [&](uint32_t i) { return (*this)[i] < end ? weights(order_.logit((*this)[i])) : 0; };
    uint64_t own = 0;
#pragma unroll 1
    for (uint32_t i = first; i < last; ++i) own += weight(i);
    const uint64_t in_warp = warp_running_sum(own), of_warp = share_among_warps(in_warp);
    const uint64_t total = warp_sum(of_warp), amount = goal.given(total);
    if (total < amount) return 0;
    uint64_t sum = warp_sum(warp::lane() < threadIdx.x / warp::kLanes ? of_warp : 0) + in_warp - own;
    if (sum < amount && sum + own >= amount) {
      uint32_t i = first;
      while (i + 1 < last && (sum += weight(i)) < amount) ++i;
      list_.cut = (*this)[i] + 1;
    }
    __syncthreads();
    return list_.cut;
  }

  // The same for at most kFewKeys keys. Every warp finds the end by itself, which needs no barrier.
  __device__ __forceinline__ Key cut_few(const Weights& weights, Key end, Goal goal) const {
    constexpr uint32_t kPerLane = kFewKeys / warp::kLanes;
    uint64_t through[kPerLane], own = 0;
#pragma unroll
    for (uint32_t i = 0; i < kPerLane; ++i) {
      const uint32_t place = warp::lane() * kPerLane + i;
      const Key key = place < size_ ? (*this)[place] : kNoKey;
      const uint64_t weight = weights(order_.logit(key));
      through[i] = own += key < end ? weight : 0;
    }
    const uint64_t running = warp_running_sum(own);
    const uint64_t amount = goal.given(__shfl_sync(warp::kAllLanes, running, warp::kLanes - 1));
    uint32_t short_of_goal = 0;
#pragma unroll
    for (const uint64_t sum : through) short_of_goal += running - own + sum < amount;
    const uint32_t last = warp::sum(short_of_goal);
    return last < kFewKeys ? (*this)[last] + 1 : 0;
  }

 private:
  // Takes the value of each warp's last lane. Lane w of every warp gets that of warp w, and further lanes get zero.
  // Another barrier must lie between two calls.
  __device__ __forceinline__ uint64_t share_among_warps(uint64_t value) const {
    if (warp::lane() == warp::kLanes - 1) list_.of_warps[threadIdx.x / warp::kLanes] = value;
    __syncthreads();
    return warp::lane() < kWarps ? list_.of_warps[warp::lane()] : 0;
  }

  // The warps of a block divide the other members among them, and each member's keys among those that it gets.
  __device__ __forceinline__ void fetch_from_others(uint32_t own) const {
    team::sync();
    const uint32_t member = warp::index() & (team::size() - 1), part = warp::index() >> team::log_size();
    if (member != team::member()) {
      const ShortlistStorage& other = team::of(member, list_);
      const uint32_t all = warp::broadcast(other.own_count, 0), share = ceil_div(all * team::size(), kWarps);
      const uint32_t first = min(part * share, all), count = min(share, all - first);
      uint32_t place = 0;
      if (warp::lane() == 0) place = own + atomicAdd(&list_.others_count, count);
      place = warp::broadcast(place, 0);
#pragma unroll 1
      for (uint32_t i = warp::lane(); i < count; i += 2 * warp::kLanes) {
        // Two loads are under way at once, since each takes long.
        const uint32_t j = i + warp::kLanes < count ? i + warp::kLanes : i;
        const Key one = other.keys[first + i], another = other.keys[first + j];
        list_.keys[place + i] = one;
        list_.keys[place + j] = another;
      }
    }
    team::sync();
  }

  ShortlistStorage& list_;
  Order<T> order_;
  uint32_t size_ = 0;
};

}  // namespace kernel_grid::sampling
