// The logits that one thread loads at a time.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/sampling/sample/args.h"
#include "kernels/sampling/sample/order.cuh"
#include "kernels/shared/select/ptx.cuh"

namespace kernel_grid::sampling {

// One lane's part of a tile. Its vectors lie a warp's width apart, so that each load is coalesced.
template <class T>
struct Group {
  using Format = select::Format<T>;
  static constexpr int kVectors = kTileBytes / kPacketBytes / warp::kLanes;
  static constexpr int kPerVector = Format::kPerVector;
  static constexpr int kSize = kVectors * kPerVector;
  static constexpr uint32_t kStep = warp::kLanes * kPerVector;
  static constexpr uint32_t kTileTokens = kVectors * kStep;

  // Before sm_90, bfloat16 is compared as floats. The compiler would keep all those floats for a second comparison, and
  // run out of registers.
#if __CUDA_ARCH__ >= 900
  static constexpr bool kComparesInPlace = true;
#else
  static constexpr bool kComparesInPlace = !std::is_same_v<T, BFloat16>;
#endif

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

  // One bit for each element whose rank is at most this one.
  __device__ __forceinline__ uint32_t up_to(uint32_t rank) const {
    const uint32_t bar = Format::word_of(rank);
    uint32_t mask = 0;
#pragma unroll
    for (int v = 0; v < kVectors; ++v) mask |= Format::template mask_above<true>(vectors[v], bar) << v * kPerVector;
    return mask;
  }

  // One bit for each element whose token is less than `token`.
  __device__ __forceinline__ uint32_t before(uint32_t token) const {
    const uint32_t distance = ::max(token, first) - first;
    const uint32_t count = distance / kStep * kPerVector + min(distance % kStep, uint32_t{kPerVector});
    return ~__funnelshift_lc(0, ~0u, count);
  }

  // One bit for each element whose key is below `end`. Padding counts as tokens at -inf.
  __device__ __forceinline__ uint32_t below(Order<T> order, Key end) const {
    const uint32_t mask = up_to(order.last_rank(end, first)), last = order.token(end - 1);
    // Only in the tile that holds the last key's token do some ties count and others not.
    if (last - first >= kTileTokens) return mask;
    if constexpr (kComparesInPlace) {
      return mask & (before(last + 1) | up_to(order.rank(end - 1) - 1));
    } else {
      uint32_t kept = mask;
      for (uint32_t left = mask & ~before(last + 1); left; left &= left - 1) {
        if (key(order, __ffs(left) - 1) >= end) kept &= ~(left & -left);
      }
      return kept;
    }
  }

  __device__ __forceinline__ Key key(Order<T> order, uint32_t i) const { return order.key(bits(i), first + offset(i)); }
};

}  // namespace kernel_grid::sampling
