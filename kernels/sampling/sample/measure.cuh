// What a search adds up along the order of a row: tokens for top-k, and weights for top-p. Weights are rounded to
// integers, whose sums do not depend on the order in which threads add them.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/math.cuh"

namespace kernel_grid::sampling {

class Weights {
 public:
  // The row's weight, or its greatest weight if the sum is unknown, becomes at least 2^kPrecision times its width. A
  // prefix holds the heaviest tokens, so rounding moves the sum of any prefix by a relative 2^-15 at most.
  static constexpr int kPrecision = 14;

  // This share of a row's weight is well above that rounding, and above the error of a sum of floats.
  static constexpr float kMargin = 1e-4f;

  // The sums of a wider row fit 64 bits only if its weight is known.
  static constexpr uint32_t kMaxUnweighedWidth = 1 << 22;

  Weights() = default;

  // `row_weight` is zero if the survey did not take it.
  __device__ __forceinline__ Weights(float max, float scale, float row_weight, uint32_t token_bits)
      : max_(max), scale_(scale) {
    const int log_weight = (__float_as_int(fmaxf(row_weight, 1)) >> 23) - 127;
    unit_ = __int_as_float((127 + kPrecision + int(token_bits) - log_weight) << 23);
  }

  // Every token weighs 1.
  static __device__ __forceinline__ Weights counting(float max) {
    Weights weights;
    weights.max_ = max, weights.scale_ = 0, weights.unit_ = 1;
    return weights;
  }

  __device__ __forceinline__ bool fit_32_bits() const { return unit_ <= 0x1p31f; }
  __device__ __forceinline__ float max() const { return max_; }
  __device__ __forceinline__ float scale() const { return scale_; }
  __device__ __forceinline__ float unrounded(float logit) const {
    // The minimum drops the NaN that an infinite logit gives when tokens are counted.
    return fminf(weight_of(logit, max_, scale_), 1) * unit_;
  }
  __device__ __forceinline__ uint64_t operator()(float logit) const { return __float2ull_rn(unrounded(logit)); }
  __device__ __forceinline__ uint64_t of_sum(float sum) const { return __float2ull_rn(sum * unit_); }

 private:
  float max_;
  float scale_;
  float unit_;
};

// A filter keeps tokens up to and including the one with which their sum reaches its goal.
struct Goal {
  uint64_t amount;  // It is zero while the goal is still a share of a total that nobody has taken.
  float share;

  __device__ __forceinline__ uint64_t given(uint64_t total) const {
    return amount ? amount : max(uint64_t(__double2ull_ru(double{share} * double(total))), uint64_t{1});
  }
};

}  // namespace kernel_grid::sampling
