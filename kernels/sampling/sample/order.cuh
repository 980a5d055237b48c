// The order of a row's tokens: by falling logit, and then by rising token.
#pragma once

#include <cstdint>

#include "kernels/shared/select/format.cuh"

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

  // The first end leaves out the keys at -inf, and the second does not.
  __device__ __forceinline__ Key end_of_finite() const { return Key{Format::kWorstRank} << token_bits; }
  __device__ __forceinline__ Key end_of_all() const { return Key{Format::kWorstRank + 1} << token_bits; }

  // The worst rank that a token from `first` on may have to be below `end`. Ties with the last key count only up to its
  // token.
  __device__ __forceinline__ uint32_t last_rank(Key end, uint32_t first) const {
    return rank(end - 1) - (first > token(end - 1));
  }

  // The least logit of the keys below `end`.
  __device__ __forceinline__ float floor_of(Key end) const { return logit(end - 1); }
};

}  // namespace kernel_grid::sampling
