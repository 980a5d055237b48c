// A row of logits: which thread reads which of its tokens, and how a pass skips those that it does not need.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/args.h"
#include "kernels/sampling/sample/group.cuh"
#include "kernels/sampling/sample/math.cuh"
#include "kernels/sampling/sample/team.cuh"
#include "kernels/shared/select/ptx.cuh"

namespace kernel_grid::sampling {

__device__ __forceinline__ uint32_t row_index() { return blockIdx.x >> team::log_size(); }

// The team's warps take the strips in rotation. A warp's n-th strip is in its slot n.
template <class T>
class Row {
 public:
  using Format = select::Format<T>;
  using Bits = typename Format::Bits;
  using Group = sampling::Group<T>;

  // The tiles of one strip begin this many tokens apart.
  static constexpr uint32_t kLap = kMaxStrips * Group::kTileTokens;

  // `maxima` is shared memory with one float for each slot of each thread.
  __device__ __forceinline__ Row(const Args& args, float* maxima)
      : args_(args),
        maxima_(maxima),
        data_(static_cast<const Bits*>(args.problem.logits.data) + row_index() * args.problem.logits.row_stride),
        first_strip_(first_strip_of(warp::index())),
        slots_(slots_from(first_strip_)) {}

  // The row as another warp of this block sees it.
  __device__ __forceinline__ Row of_warp(uint32_t warp_index) const {
    Row row = *this;
    row.first_strip_ = first_strip_of(warp_index);
    row.slots_ = slots_from(row.first_strip_);
    return row;
  }

  __device__ __forceinline__ uint32_t width() const { return args_.problem.width; }
  __device__ __forceinline__ uint32_t strips() const { return args_.split.strips; }
  __device__ __forceinline__ Order<T> order() const { return {args_.split.token_bits}; }

  __device__ __forceinline__ uint32_t slots() const { return slots_; }

  // The greatest logit that a thread read in the strip of one slot. The survey writes it, and later passes skip by it.
  __device__ __forceinline__ float& slot_max(uint32_t slot, uint32_t thread = threadIdx.x) const {
    return maxima_[slot * kThreads + thread];
  }

  __device__ __forceinline__ uint32_t strip_in(uint32_t slot) const {
    return slot * kWarps * team::size() + first_strip_;
  }

  // A tile is named by its first token. One from the row's width on does not exist.
  __device__ __forceinline__ uint32_t strip_start(uint32_t slot) const { return strip_in(slot) * Group::kTileTokens; }
  __device__ __forceinline__ uint32_t first_tile() const { return strip_start(0); }
  __device__ __forceinline__ uint32_t slot_of(uint32_t tile) const {
    return tile % kLap / (kWarps * Group::kTileTokens) >> team::log_size();
  }
  __device__ __forceinline__ bool ends_strip(uint32_t tile) const { return tile + kLap >= width(); }

  // A warp reads the tiles of one strip, and then those of its next.
  __device__ __forceinline__ uint32_t tile_after(uint32_t tile) const {
    if (!ends_strip(tile)) return tile + kLap;
    const uint32_t next = tile % kLap + kWarps * team::size() * Group::kTileTokens;
    return next < kLap ? next : width();
  }

  // Tokens beyond the row read as -inf, here and in a group.
  __device__ __forceinline__ uint32_t bits(uint32_t token) const {
    return token < width() ? data()[token] : Format::kMinusInfinity;
  }

  // Whether the row is aligned, and holds the whole tile.
  __device__ __forceinline__ bool is_plain(uint32_t tile) const {
    return (tile + Group::kTileTokens <= width()) & (address() % kPacketBytes == 0);
  }

  // These three load this lane's group of a tile.
  __device__ __forceinline__ Group load(uint32_t tile) const {
    return is_plain(tile) ? load_plain(tile) : load_irregular<false>(tile);
  }

  __device__ __forceinline__ Group load_plain(uint32_t tile) const {
    Group group;
    group.first = tile + warp::lane() * Group::kPerVector;
#pragma unroll
    for (int v = 0; v < Group::kVectors; ++v) {
      group.vectors[v] = reinterpret_cast<const uint4*>(data() + group.first)[v * warp::kLanes];
    }
    return group;
  }

  // The tiles at the ends of a 16-bit row take much code, so only a read that `kIsUrgent` unrolls them.
  template <bool kIsUrgent>
  __device__ __forceinline__ Group load_irregular(uint32_t tile) const {
    Group group;
    group.first = tile + warp::lane() * Group::kPerVector;
    const Bits* const first = data() + group.first;
    // A 16-bit row is read in whole words. If it starts inside one, they reach one element further on either side.
    const bool overhangs = address() % 4 != 0;
    if (sizeof(T) == 2 && tile + Group::kTileTokens + overhangs <= width() && !(overhangs && tile == 0)) {
      const uint32_t* const words = reinterpret_cast<const uint32_t*>(first - overhangs);
      fill(group, [&](int i) {
        const bool has_next = overhangs || (i + 2) % Group::kPerVector != 0;
        return __funnelshift_r(words[i / 2], has_next ? words[i / 2 + 1] : 0, 16 * overhangs);
      });
    } else {
      const int left = width() - group.first;
      const auto word_at = [&](int i) -> uint32_t {
        const auto element = [&](int at) -> uint32_t { return at < left ? first[at] : Format::kMinusInfinity; };
        return sizeof(T) == 4 ? element(i) : __byte_perm(element(i), element(i + 1), 0x5410);
      };
      if constexpr (sizeof(T) == 4 || kIsUrgent) {
        fill(group, word_at);
      } else {
        fill(group, [](int) { return 0u; });
#pragma unroll 1
        for (int i = 0; i < Group::kTileTokens; i += Group::kStep) {
          // The vectors move up one place, since an index that is known only at run time would put them in memory.
          for (int v = 0; v + 1 < Group::kVectors; ++v) group.vectors[v] = group.vectors[v + 1];
          group.vectors[Group::kVectors - 1] = {word_at(i), word_at(i + 2), word_at(i + 4), word_at(i + 6)};
        }
      }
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

  // One bit for each slot in which this thread may have a key below `end`.
  __device__ __forceinline__ uint32_t slots_below(Key end) const {
    const float floor = order().floor_of(end), late_floor = order().logit_of_rank(order().rank(end - 1) - 1);
    uint32_t found = 0;
    in_fours(slots(), [&](uint32_t slot, bool exists) {
      const bool takes_ties = strip_start(slot) <= order().token(end - 1);
      found |= uint32_t{slot_max(exists ? slot : 0) >= (takes_ties ? floor : late_floor) && exists} << slot;
    });
    return found;
  }

  // A whole warp calls visit(bits, token) for the tokens that its lane `owner` has in one slot, one token a lane. For a
  // single lane's tokens that is far quicker than a walk by groups. Some tokens may lie beyond the row.
  template <class Visit>
  __device__ __forceinline__ void for_each_token_of(uint32_t owner, uint32_t slot, Visit visit) const {
    constexpr uint32_t kTilesAtOnce = warp::kLanes / Group::kSize;
    const uint32_t offset = warp::lane() / Group::kSize * kLap + Group::offset(warp::lane() % Group::kSize);
    uint32_t tile = strip_start(slot);
#pragma unroll 1
    do {
      const uint32_t token = tile + owner * Group::kPerVector + offset;
      visit(bits(token), token);
    } while ((tile += kTilesAtOnce * kLap) < width());
  }

  // Calls visit(tile, next, is_dense) for the tiles of the slots that this thread wants, and perhaps for others. The
  // lanes of a warp call it together. Where wanted slots are few, each lane goes straight to its own, so that scattered
  // tokens cost one step, and a lane that has finished gets tiles beyond the row. Otherwise the walk is dense, and all
  // lanes take the same tile. `next` is the next visit's tile.
  template <class Visit>
  __device__ __forceinline__ void for_each_tile(uint32_t wanted, Visit visit) const {
    const uint32_t of_warp = __reduce_or_sync(warp::kAllLanes, wanted);
    const uint32_t steps = __reduce_max_sync(warp::kAllLanes, uint32_t(__popc(wanted)));
    const bool is_dense = 2 * steps > __popc(of_warp) && steps > 2;
    if (is_dense) wanted = of_warp;

    const auto next_strip = [&] { return wanted ? strip_start(__ffs(wanted) - 1) : width(); };
    uint32_t next = next_strip();
#pragma unroll 1
    while (__any_sync(warp::kAllLanes, wanted)) {
      const uint32_t tile = next;
      next += kLap;
      if (ends_strip(tile)) {
        wanted &= wanted - 1;
        next = next_strip();
      }
      visit(tile, next, is_dense);
      __syncwarp();
    }
  }

  // Calls visit(group) for the groups of those tiles.
  template <class Visit>
  __device__ __forceinline__ void for_each_group(uint32_t wanted, Visit visit) const {
    for_each_tile(wanted, [&](uint32_t tile, uint32_t next, bool is_dense) {
      if (is_dense) {
        prefetch(warp::broadcast(next, 0));
      } else if (next + Group::kTileTokens <= width()) {
        const Bits* const first = data() + next + warp::lane() * Group::kPerVector;
#pragma unroll
        for (int v = 0; v < Group::kVectors; ++v) {
          select::ptx::prefetch(reinterpret_cast<const uint4*>(first + v * Group::kStep));
        }
      }
      Group group;
      if (tile < width()) {
        group = load(tile);
      } else {
        group.first = width();
        fill(group, [](int) { return Format::word_of(Format::kWorstRank); });
      }
      __syncwarp();
      visit(group);
    });
  }

  // One bit for each element of the group whose key is in [begin, end). Padding is in no range.
  __device__ __forceinline__ uint32_t within(const Group& group, Key begin, Key end) const {
    const uint32_t mask = group.below(order(), end) & group.before(width());
    return begin > 0 ? mask & ~group.below(order(), begin) : mask;
  }

 private:
  static __device__ __forceinline__ uint32_t first_strip_of(uint32_t warp_index) {
    return warp_index * team::size() + team::member();
  }
  __device__ __forceinline__ uint32_t slots_from(uint32_t first_strip) const {
    return (strips() + kWarps * team::size() - 1 - first_strip) / kWarps >> team::log_size();
  }

  __device__ __forceinline__ const Bits* data() const { return data_; }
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
  const Bits* data_;
  uint32_t first_strip_;
  uint32_t slots_;
};

}  // namespace kernel_grid::sampling
