// Settles an open cut. Its last bin holds a few candidates, of which only the best win. Every member of the team gets a
// key for each of them, and ranks the keys by counting. That takes less time than another pass would.
#pragma once

#include <cstdint>

#include "kernels/topk/gpu/cut.cuh"
#include "kernels/topk/gpu/team.cuh"

namespace kernel_grid::topk::gpu {

// It can be used once.
class Shortlist {
  static constexpr uint32_t kCapacity = 128;
  static constexpr uint32_t kLanesEach = 4;  // that rank one candidate

 public:
  struct Storage {
    alignas(16) uint64_t keys[kCapacity];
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
    for (int first = 0; first < kCapacity / 2; first += warp::kLanes) pairs()[first + threadIdx.x] = {kNoKey, kNoKey};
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
        storage_.keys[place] = uint64_t{rank} << 32 | (team.member() << 16 | element);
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
  static constexpr uint64_t kNoKey = ~uint64_t{0};  // fills the rest of the list, and loses to every key

  __device__ __forceinline__ ulonglong2* pairs() const { return reinterpret_cast<ulonglong2*>(storage_.keys); }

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
    constexpr int kLoadsAtOnce = 4;
    const uint32_t place = threadIdx.x / kLanesEach, part = threadIdx.x % kLanesEach;
    const uint64_t key = storage_.keys[place];
    uint32_t smaller = 0, pair = 0;
#pragma unroll 1
    do {
#pragma unroll
      for (int i = 0; i < kLoadsAtOnce; ++i, pair += kLanesEach) {
        const ulonglong2 others = pairs()[pair + part];
        smaller += (others.x < key) + (others.y < key);
      }
    } while (2 * pair < cut.candidates.total);
#pragma unroll
    for (int distance = 1; distance < kLanesEach; distance *= 2) {
      smaller += __shfl_xor_sync(warp::kAllLanes, smaller, distance);
    }
    if (part != 0) return;
    storage_.wins[place] = smaller < cut.ties;
    if (smaller < cut.ties && place < cut.candidates.before) ptx::increment(ptx::shared_address(&storage_.won_earlier));
  }

  Storage& storage_;
  int warp_;
};

}  // namespace kernel_grid::topk::gpu
