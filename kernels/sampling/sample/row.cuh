// A row of logits: the order of its tokens, and which thread reads which of them.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/packet.cuh"
#include "kernels/sampling/sample/args.h"
#include "kernels/sampling/sample/math.cuh"
#include "kernels/sampling/sample/team.cuh"
#include "kernels/shared/select/format.cuh"
#include "kernels/shared/select/ptx.cuh"

namespace kernel_grid::sampling {

// A logit's rank, followed by its token. Keys rise along the order of the row, so every filter keeps the keys below
// some end.
using Key = uint64_t;
inline constexpr Key kNoKey = ~Key{0};

template <class T>
struct Order {
  using Format = select::Format<T>;

  uint32_t token_bits;

  static __device__ __forceinline__ float to_logit(uint32_t bits) {
    return to_float(std::bit_cast<T>(typename Format::Bits(bits)));
  }
  static __device__ __forceinline__ float logit_of_rank(uint32_t rank) { return to_logit(Format::bits_of(rank)); }

  __device__ __forceinline__ Key key(uint32_t bits, uint32_t token) const {
    return Key{Format::rank(bits)} << token_bits | token;
  }
  __device__ __forceinline__ uint32_t rank(Key key) const { return key >> token_bits; }
  __device__ __forceinline__ uint32_t token(Key key) const { return uint32_t(key) & ((1u << token_bits) - 1); }
  __device__ __forceinline__ float logit(Key key) const { return logit_of_rank(rank(key)); }

  // The end of the keys whose logit is at least `floor`, which need not be a value of T.
  __device__ __forceinline__ Key end_at(float floor) const {
    const uint32_t nearest = Format::rank(std::bit_cast<typename Format::Bits>(from_float<T>(floor)));
    return Key{nearest + (logit_of_rank(nearest) >= floor)} << token_bits;
  }

  // The worst rank that a token from `first` on may have to be below `end`. Ties with the last key count only up to its
  // token.
  __device__ __forceinline__ uint32_t last_rank(Key end, uint32_t first) const {
    return rank(end - 1) - (first > token(end - 1));
  }

  // The least logit of the keys below `end`.
  __device__ __forceinline__ float floor_of(Key end) const { return logit(end - 1); }
};

// One lane's part of a tile. Its vectors lie a warp's width apart, so that each load is coalesced.
template <class T>
struct Group {
  using Format = select::Format<T>;
  static constexpr int kVectors = kTileBytes / kPacketBytes / warp::kLanes;
  static constexpr int kPerVector = Format::kPerVector;
  static constexpr int kSize = kVectors * kPerVector;
  static constexpr uint32_t kStep = warp::kLanes * kPerVector;
  static constexpr uint32_t kTileTokens = kVectors * kStep;

  uint32_t first;  // The token of element 0.
  uint4 vectors[kVectors];

  static __device__ __forceinline__ uint32_t offset(uint32_t i) { return i / kPerVector * kStep + i % kPerVector; }

  // `i` may be known only at run time. Choosing by its bits keeps the vectors in registers.
  __device__ __forceinline__ uint32_t bits(uint32_t i) const {
    static_assert(kVectors == 4, "two bits choose the vector");
    const uint32_t word = i * sizeof(T) / 4;
    const auto of = [&](uint4 v) { return word & 2 ? (word & 1 ? v.w : v.z) : (word & 1 ? v.y : v.x); };
    const uint32_t found =
        word & 8 ? (word & 4 ? of(vectors[3]) : of(vectors[2])) : (word & 4 ? of(vectors[1]) : of(vectors[0]));
    return sizeof(T) == 4 ? found : i & 1 ? found >> 16 : found & 0xFFFF;
  }

  __device__ __forceinline__ float logit(uint32_t i) const { return Order<T>::to_logit(bits(i)); }

  // The result is NaN if any element is.
  __device__ __forceinline__ float max() const {
    const auto of = [&](int v) { return Order<T>::to_logit(Format::greatest(vectors[v])); };
    return select::ptx::max_or_nan(select::ptx::max_or_nan(of(0), of(1)), select::ptx::max_or_nan(of(2), of(3)));
  }

  // One bit for each element whose key is below `end`. Padding counts as tokens at -inf.
  __device__ __forceinline__ uint32_t below(Order<T> order, Key end) const {
    const uint32_t bar = Format::word_of(order.last_rank(end, first));
    uint32_t mask = 0;
#pragma unroll
    for (int v = 0; v < kVectors; ++v) mask |= Format::template mask_above<true>(vectors[v], bar) << v * kPerVector;
    if (order.token(end - 1) - first < kTileTokens) {
      for (uint32_t left = mask; left; left &= left - 1) {
        if (key(order, __ffs(left) - 1) >= end) mask &= ~(left & -left);
      }
    }
    return mask;
  }

  __device__ __forceinline__ Key key(Order<T> order, uint32_t i) const { return order.key(bits(i), first + offset(i)); }
};

__device__ __forceinline__ uint32_t row_index() { return blockIdx.x >> team::log_size(); }

// The team's warps take the strips in rotation. A warp's n-th strip is in its slot n.
template <class T>
class Row {
 public:
  using Format = select::Format<T>;
  using Bits = typename Format::Bits;
  using Group = sampling::Group<T>;

  // `maxima` is shared memory with one float for each slot of each thread.
  __device__ __forceinline__ Row(const Args& args, float* maxima)
      : args_(args),
        maxima_(maxima),
        first_strip_(warp::index() * team::size() + team::member()),
        slots_((strips() + kWarps * team::size() - 1 - first_strip_) / kWarps >> team::log_size()) {}

  __device__ __forceinline__ uint32_t width() const { return args_.problem.width; }
  __device__ __forceinline__ uint32_t strips() const { return args_.split.strips; }
  __device__ __forceinline__ uint32_t tiles_per_strip() const { return args_.split.tiles_per_strip; }
  __device__ __forceinline__ Order<T> order() const { return {args_.split.token_bits}; }
  __device__ __forceinline__ bool is_aligned() const { return address() % kPacketBytes == 0; }

  __device__ __forceinline__ uint32_t slots() const { return slots_; }

  // The greatest logit that a thread read in the strip of one slot. The survey writes it, and later passes skip by it.
  __device__ __forceinline__ float& slot_max(uint32_t slot, uint32_t thread = threadIdx.x) const {
    return maxima_[slot * kThreads + thread];
  }

  __device__ __forceinline__ uint32_t strip_start(uint32_t slot) const {
    return (slot * kWarps * team::size() + first_strip_) * tiles_per_strip() * Group::kTileTokens;
  }

  // Tokens beyond the row read as -inf, here and in a group.
  __device__ __forceinline__ uint32_t bits(uint32_t token) const {
    return token < width() ? data()[token] : Format::kMinusInfinity;
  }

  // This lane's group of the tile that begins at the token `start`.
  __device__ __forceinline__ Group load(uint32_t start) const {
    Group group;
    group.first = start + warp::lane() * Group::kPerVector;
    const Bits* const first = data() + group.first;
    // A 16-bit row that starts inside a word is read in whole words, which reach one element further on either side.
    const bool overhangs = sizeof(T) == 2 && address() % 4 != 0;
    if (start + Group::kTileTokens + overhangs > width() || (overhangs && start == 0)) {
      const int left = width() - group.first;
      fill(group, [&](int i) -> uint32_t {
        const auto element = [&](int at) -> uint32_t { return at < left ? first[at] : Format::kMinusInfinity; };
        return sizeof(T) == 4 ? element(i) : __byte_perm(element(i), element(i + 1), 0x5410);
      });
    } else if (is_aligned()) {
      group = load_aligned(start);
    } else if (!overhangs) {
      fill(group, [&](int i) { return *reinterpret_cast<const uint32_t*>(first + i); });
    } else {
      const uint32_t* const words = reinterpret_cast<const uint32_t*>(first - 1);
      fill(group, [&](int i) { return __funnelshift_r(words[i / 2], words[i / 2 + 1], 16); });
    }
    return group;
  }

  // The row is aligned, and holds the whole tile.
  __device__ __forceinline__ Group load_aligned(uint32_t start) const {
    Group group;
    group.first = start + warp::lane() * Group::kPerVector;
#pragma unroll
    for (int v = 0; v < Group::kVectors; ++v) {
      group.vectors[v] = reinterpret_cast<const uint4*>(data() + group.first)[v * warp::kLanes];
    }
    return group;
  }

  // Asks L2 for the tile that begins at the token `start`. A whole warp calls this.
  __device__ __forceinline__ void prefetch(uint32_t start) const {
    if (start >= width()) return;
    const uintptr_t first = reinterpret_cast<uintptr_t>(data() + start);
    const int vectors = min(width() - start, Group::kTileTokens) / Group::kPerVector;
    if (vectors > 0) select::ptx::prefetch(reinterpret_cast<const uint4*>(first & -uintptr_t{kPacketBytes}), vectors);
  }

  // Calls visit(start, max, next, is_dense) for the tiles in which this thread may have a logit of at least `floor`,
  // and perhaps for others. No logit of its group is above `max`. The lanes of a warp call it together. Where such
  // groups are few, each lane goes straight to its own, so that scattered tokens cost one step, and a lane that has
  // finished gets tiles beyond the row. Otherwise the walk is dense, and all lanes take the same tile. `next` is the
  // next visit's `start`.
  template <class Visit>
  __device__ __forceinline__ void for_each_tile(float floor, Visit visit) const {
    uint32_t wanted = 0;
    in_fours(slots(), [&](uint32_t slot, bool exists) {
      wanted |= uint32_t{slot_max(exists ? slot : 0) >= floor && exists} << slot;
    });
    const uint32_t of_warp = __reduce_or_sync(warp::kAllLanes, wanted);
    uint32_t steps = __reduce_max_sync(warp::kAllLanes, uint32_t(__popc(wanted)));
    const bool is_dense = 2 * steps > __popc(of_warp) && steps > 2;
    if (is_dense) wanted = of_warp, steps = __popc(of_warp);

    const auto next_strip = [&] { return wanted ? strip_start(__ffs(wanted) - 1) : width(); };
    uint32_t next = next_strip(), tile = 0;
#pragma unroll 1
    for (steps *= tiles_per_strip(); steps > 0; --steps) {
      const uint32_t start = next;
      const float max = wanted ? slot_max(__ffs(wanted) - 1) : -kInfinity;
      next += Group::kTileTokens;
      if (++tile == tiles_per_strip()) {
        tile = 0;
        wanted &= wanted - 1;
        next = next_strip();
      }
      visit(start, max, next, is_dense);
    }
  }

  // Calls visit(group) for the groups of those tiles.
  template <class Visit>
  __device__ __forceinline__ void for_each_group(float floor, Visit visit) const {
    for_each_tile(floor, [&](uint32_t start, float, uint32_t next, bool is_dense) {
      if (is_dense) {
        prefetch(warp::broadcast(next, 0));
      } else if (next + Group::kTileTokens <= width()) {
        const Bits* const first = data() + next + warp::lane() * Group::kPerVector;
#pragma unroll
        for (int v = 0; v < Group::kVectors; ++v)
          select::ptx::prefetch(reinterpret_cast<const uint4*>(first + v * Group::kStep));
      }
      Group group;
      if (start < width()) {
        group = load(start);
      } else {
        group.first = width();
        fill(group, [](int) { return Format::word_of(Format::kWorstRank); });
      }
      __syncwarp();
      visit(group);
    });
  }

  // One bit for each element of the group whose key is in [begin, end).
  __device__ __forceinline__ uint32_t within(const Group& group, Key begin, Key end) const {
    uint32_t mask = group.below(order(), end);
    // Only the search for top tokens can reach -inf, where the padding is.
    if (begin > 0 || order().rank(end - 1) == Format::kWorstRank) {
      const uint32_t bar = Format::word_of(order().rank(begin));
      uint32_t earlier = 0;
#pragma unroll
      for (int v = 0; v < Group::kVectors; ++v) {
        earlier |= Format::template mask_above<false>(group.vectors[v], bar) << v * Group::kPerVector;
      }
      for (uint32_t left = mask &= ~earlier; left; left &= left - 1) {
        const uint32_t i = __ffs(left) - 1;
        if (group.first + Group::offset(i) >= width() || group.key(order(), i) < begin) mask &= ~(1u << i);
      }
    }
    return mask;
  }

 private:
  __device__ __forceinline__ const Bits* data() const {
    const Matrix& logits = args_.problem.logits;
    return static_cast<const Bits*>(logits.data) + row_index() * logits.row_stride;
  }

  __device__ __forceinline__ uint32_t address() const { return reinterpret_cast<uintptr_t>(data()); }

  // word_at(i) gives the word that begins i tokens after the group's first.
  template <class WordAt>
  static __device__ __forceinline__ void fill(Group& group, WordAt word_at) {
    constexpr int kPerWord = Group::kPerVector / 4;
#pragma unroll
    for (int v = 0; v < Group::kVectors; ++v) {
      const int i = v * Group::kStep;
      group.vectors[v] = {word_at(i), word_at(i + kPerWord), word_at(i + 2 * kPerWord), word_at(i + 3 * kPerWord)};
    }
  }

  const Args& args_;
  float* maxima_;
  uint32_t first_strip_;
  uint32_t slots_;
};

}  // namespace kernel_grid::sampling
