// What one row asks for, brought into range. The CPU and the GPU share these rules.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include "kernels/sampling/sample/args.h"

namespace kernel_grid::sampling {

inline constexpr float kLog2E = 1.44269504f;

// A lower temperature means greedy.
inline constexpr float kMinTemperature = 1e-5f;

// A higher temperature is lowered to this one, whose reciprocal is still a normal float.
inline constexpr float kMaxTemperature = 1e37f;

// From this share on, top-p is applied by drawing from the whole row, and again from the tokens before the winner
// for as long as the winner is dropped. That takes 1 - log(top_p) tries on average, and a batch waits for its worst
// row.
inline constexpr float kLeastTopPToReject = 0.6f;

struct Settings {
  float temperature;
  uint32_t top_k;  // It is zero if the filter is off.
  float top_p;
  float min_p;
  bool joint;

  static KERNEL_GRID_HOST_DEVICE Settings greedy() { return {1, 1, 1, 0, false}; }
  static KERNEL_GRID_HOST_DEVICE Settings unfiltered() { return {1, 0, 1, 0, false}; }

  static KERNEL_GRID_HOST_DEVICE float clamped(float value, float most, float if_nan) {
    return value != value ? if_nan : fminf(fmaxf(value, 0), most);
  }
  static KERNEL_GRID_HOST_DEVICE float temperature_of(float given) { return clamped(given, kMaxTemperature, 1); }

  // value_of(parameter) gives the row's value, as PerRow does.
  template <class ValueOf>
  static KERNEL_GRID_HOST_DEVICE Settings of(const Problem& problem, ValueOf value_of) {
    const auto real = [&](Parameter which) { return std::bit_cast<float>(static_cast<uint32_t>(value_of(which))); };
    const uint64_t k = value_of(kTopK);
    const Settings settings = {.temperature = temperature_of(real(kTemperature)),
                               .top_k = k < problem.width ? static_cast<uint32_t>(k) : 0,
                               .top_p = clamped(real(kTopP), 1, 1),
                               .min_p = clamped(real(kMinP), 1, 0),
                               .joint = problem.joint};
    return settings.temperature < kMinTemperature ? greedy() : settings;
  }

  // A token's weight is 2^(scale * (logit - max)).
  KERNEL_GRID_HOST_DEVICE float scale() const { return scale_of(temperature); }
  static KERNEL_GRID_HOST_DEVICE float scale_of(float temperature) {
#ifdef __CUDA_ARCH__
    // This is one instruction. A division would allow for subnormal numbers, which the range of temperatures rules out.
    float reciprocal;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(reciprocal) : "f"(temperature));
    return __fmul_rn(reciprocal, kLog2E);
#else
    return kLog2E / temperature;
#endif
  }

  KERNEL_GRID_HOST_DEVICE bool has_top_p() const { return top_p < 1; }

  // Whether the end of the kept set has to be searched for. That of min-p follows from the maximum.
  KERNEL_GRID_HOST_DEVICE bool needs_search() const { return top_k > 0 || has_top_p(); }

  KERNEL_GRID_HOST_DEVICE bool keeps_all() const { return !needs_search() && min_p == 0; }

  // Whether top-p takes its share of the whole row's weight, and not of what the other filters keep.
  KERNEL_GRID_HOST_DEVICE bool weighs_whole_row() const { return has_top_p() && (joint || (top_k == 0 && min_p == 0)); }

  // No token further below the maximum than this is kept. Min-p gives one bound. Top-p gives another, since all tokens
  // under (1 - top_p) times the mean weight together weigh less than it drops.
  KERNEL_GRID_HOST_DEVICE float depth(float mean_weight) const {
    const float least_weight = fmaxf(min_p, weighs_whole_row() ? (1 - top_p) * mean_weight : 0);
#ifdef __CUDA_ARCH__
    return least_weight < 1 ? fmaxf(-temperature * __logf(least_weight), 0) : 0;
#else
    return least_weight < 1 ? -temperature * logf(least_weight) : 0;
#endif
  }
};

}  // namespace kernel_grid::sampling
