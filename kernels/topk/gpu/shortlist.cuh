// Settles an open cut. Its last bin holds a few candidates, of which only the best win. Every member of the team gets a
// key for each of them, and ranks the keys by counting. That takes less time than another pass would.
#pragma once

#include <cstdint>

#include "kernels/topk/gpu/cut.cuh"
#include "kernels/topk/gpu/team.cuh"

namespace kernel_grid::topk::gpu {

// The keys that serve any team and any value type. A key sorts by a candidate's rank, and then by its column.
struct WideKeys {
  using Key = uint64_t;
  using Vector = ulonglong2;
  using Count = uint32_t;
  static constexpr Key kNone = ~Key{0};

  static __device__ __forceinline__ Key make(uint32_t offset, uint32_t member, uint32_t element) {
    return uint64_t{offset} << 32 | (member << 16 | element);
  }
  static __device__ __forceinline__ Vector none() { return {kNone, kNone}; }
  static __device__ __forceinline__ Count count_smaller(Vector others, Key key) {
    return (others.x < key) + (others.y < key);
  }
};

// For 16-bit values in one block, a key is under 2^24, and so a float holds it exactly. Floating-point additions then
// count three times as fast as comparisons of wide keys would.
struct FloatKeys {
  using Key = float;
  using Vector = float4;
  using Count = float;
  static constexpr Key kNone = 0x1p24f;
  static_assert(kMaxOpenRanksOf16Bits << 16 <= 1 << 24);

  static __device__ __forceinline__ Key make(uint32_t offset, uint32_t /*member*/, uint32_t element) {
    return offset << 16 | element;
  }
  static __device__ __forceinline__ Vector none() { return {kNone, kNone, kNone, kNone}; }
  static __device__ __forceinline__ Count count_smaller(Vector others, Key key) {
    return (__saturatef(key - others.x) + __saturatef(key - others.y)) +
           (__saturatef(key - others.z) + __saturatef(key - others.w));
  }
};

// It can be used once.
template <class Keys>
class Shortlist {
  using Key = typename Keys::Key;
  using Vector = typename Keys::Vector;
  static constexpr uint32_t kPerVector = sizeof(Vector) / sizeof(Key);
  static constexpr uint32_t kCapacity = 128;
  static constexpr uint32_t kLanesEach = 4;  // that rank one candidate

 public:
  struct Storage {
    alignas(16) Key keys[kCapacity];
    bool wins[kCapacity];
    uint32_t listed;       // by this block
    uint32_t won_earlier;  // the winners among the candidates of earlier members
  };

  static __device__ __forceinline__ uint32_t most_candidates() { return min(kCapacity, blockDim.x / kLanesEach); }

  // `warp` is warp::index().
  __device__ __forceinline__ Shortlist(Storage& storage, int warp) : storage_(storage), warp_(warp) {}

  // A barrier must come between this and settle().
  __device__ __forceinline__ void clear() {
    if (threadIdx.x >= warp::kLanes) return;
#pragma unroll
    for (int first = 0; first < kCapacity / kPerVector; first += warp::kLanes) {
      vectors()[first + threadIdx.x] = Keys::none();  // it loses to every key
    }
    if (threadIdx.x == 0) storage_.listed = storage_.won_earlier = 0;
  }

  // Clears the bits of this thread's candidates that lose, and returns how many candidates of earlier members win.
  // candidate(bit) gives a rank, and the element's number in the block's source. The whole team calls this.
  template <class Mask, class Candidate>
  __device__ __forceinline__ uint32_t settle(Mask& bits, const Cut& cut, Team auto& team, Candidate candidate) {
    uint32_t first = 0;
    if (bits != 0) {
      // The order of the list depends on timing, but the ranks of its keys do not.
      first = cut.candidates.before + ptx::fetch_add(&storage_.listed, count(bits));
      for_each_bit(bits, first, [&](Mask bit, uint32_t place) {
        const auto [rank, element] = candidate(index_of(bit));
        storage_.keys[place] = Keys::make(rank - cut.rank, team.member(), element);
      });
    }
    const bool ranks = warp_ * (warp::kLanes / kLanesEach) < cut.candidates.total;
    __syncthreads();
    team.share_list(storage_.keys, cut.candidates, storage_.listed, ranks);
    if (ranks) rank_keys(cut);
    __syncthreads();
    for_each_bit(bits, first, [&](Mask bit, uint32_t place) { bits ^= storage_.wins[place] ? 0 : bit; });
    return storage_.won_earlier;
  }

 private:
  __device__ __forceinline__ Vector* vectors() const { return reinterpret_cast<Vector*>(storage_.keys); }

  static __device__ __forceinline__ int count(uint32_t bits) { return __popc(bits); }
  static __device__ __forceinline__ int count(uint64_t bits) { return __popcll(bits); }
  static __device__ __forceinline__ int index_of(uint32_t bit) { return 31 - __clz(bit); }
  static __device__ __forceinline__ int index_of(uint64_t bit) { return 63 - __clzll(bit); }

  // Calls visit(bit, place) for the bits that are set, with consecutive places.
  template <class Mask, class Visit>
  static __device__ __forceinline__ void for_each_bit(Mask bits, uint32_t place, Visit visit) {
#pragma unroll 1
    for (; bits != 0; bits &= bits - 1, ++place) visit(bits & -bits, place);
  }

  // A candidate wins if fewer keys are smaller than the cut has places left.
  __device__ __forceinline__ void rank_keys(const Cut& cut) {
    constexpr uint32_t kKeysAtOnce = 32;
    const uint32_t place = threadIdx.x / kLanesEach, part = threadIdx.x % kLanesEach;
    const Key key = storage_.keys[place];
    typename Keys::Count smaller = 0;
    uint32_t first = 0;
#pragma unroll 1
    do {
#pragma unroll
      for (int i = 0; i < kKeysAtOnce / kPerVector; i += kLanesEach) {
        smaller += Keys::count_smaller(vectors()[first + i + part], key);
      }
      first += kKeysAtOnce / kPerVector;
    } while (first * kPerVector < cut.candidates.total);
#pragma unroll
    for (int distance = 1; distance < kLanesEach; distance *= 2) {
      smaller += __shfl_xor_sync(warp::kAllLanes, smaller, distance);
    }
    if (part != 0) return;
    const bool wins = smaller < typename Keys::Count(cut.ties);
    storage_.wins[place] = wins;
    if (wins && place < cut.candidates.before) ptx::increment(ptx::shared_address(&storage_.won_earlier));
  }

  Storage& storage_;
  int warp_;
};

}  // namespace kernel_grid::topk::gpu
