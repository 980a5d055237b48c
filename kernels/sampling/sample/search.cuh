// The parts of the exact search for the end of a filter, in rows where no shortlist holds the kept set. Each step is
// one pass: it narrows a range of keys to one bin of a histogram, until a shortlist can hold the range.
#pragma once

#include <cstdint>

#include "kernels/sampling/sample/histogram.cuh"
#include "kernels/sampling/sample/measure.cuh"
#include "kernels/sampling/sample/shortlist.cuh"

namespace kernel_grid::sampling {

// Bins of one width in logit, down from the maximum. The width is a power of two and the edges are multiples of it, so
// that no rounding decides which side of an edge a logit is on.
class EvenBins {
 public:
  EvenBins() = default;
  __device__ __forceinline__ EvenBins(float max, float floor) {
    constexpr uint32_t kExponentBits = 0x7F800000;
    per_unit_ = __uint_as_float(__float_as_uint(__fdividef(kBins - 3, max - floor)) & kExponentBits);
    exist_ = per_unit_ > 0x1p-100f && per_unit_ < 0x1p100f && fmaxf(fabsf(max), fabsf(floor)) * per_unit_ < 0x1p21f;
    top_ = __float_as_uint(__fmaf_rd(max, per_unit_, kRounder));
  }

  // They do not if the range is too wide for floats, or too narrow for the size of its logits.
  __device__ __forceinline__ bool exist() const { return exist_; }

  __device__ __forceinline__ uint32_t of(float logit) const {
    return top_ - __float_as_uint(__fmaf_rd(logit, per_unit_, kRounder));
  }

  __device__ __forceinline__ float floor(uint32_t bin) const {
    constexpr uint32_t kTwiceTheBias = 2 * 127 << 23;
    return (__uint_as_float(top_ - bin) - kRounder) * __uint_as_float(kTwiceTheBias - __float_as_uint(per_unit_));
  }

 private:
  // Floats near this one are the integers, so adding it rounds.
  static constexpr float kRounder = 0x1.8p23f;

  float per_unit_;
  uint32_t top_;
  bool exist_;
};

// The weight of the elements that have a bit in `mask`. It is rounded once, and not for each of them.
template <class T>
__device__ __forceinline__ uint64_t weigh_roughly(const Group<T>& group, uint32_t mask, const Weights& weights) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < Group<T>::kSize; ++i) {
    const float weight = weight_of(group.logit(i), weights.max(), weights.scale());
    if (mask >> i & 1) sum += weight;
  }
  return weights.of_sum(sum);
}

// Adds the amounts of a group's logits from `floor` on, each of which must fit 32 bits. All additions are under way
// before the first result is needed, and the rare carries are made up for afterwards.
template <class T>
__device__ __forceinline__ void add_group(Histogram& histogram, const EvenBins& bins, const Group<T>& group,
                                          float floor, const Weights& weights) {
  uint32_t carries = 0;
#pragma unroll
  for (int i = 0; i < Group<T>::kSize; ++i) {
    const float logit = group.logit(i);
    const uint32_t amount = __float2uint_rn(weights.unrounded(logit));
    uint32_t old = 0;
    asm volatile("{ .reg .pred counts; setp.ge.f32 counts, %3, %4; @counts atom.shared.add.u32 %0, [%1], %2; }"
                 : "+r"(old)
                 : "r"(uint32_t(__cvta_generic_to_shared(histogram.low)) + 4 * bins.of(logit)), "r"(amount), "f"(logit),
                   "f"(floor));
    if (old + amount < old) carries |= 1u << i;
  }
  for (; carries; carries &= carries - 1) atomicAdd(&histogram.high[bins.of(group.logit(__ffs(carries) - 1))], 1);
}

// How a step divides the range [begin, end). Even bins suit the first step, which meets most of the row. Otherwise a
// bin is a run of 2^shift keys.
template <class T>
struct Bins {
  EvenBins even;
  bool are_even;
  int shift;

  Bins() = default;
  __device__ __forceinline__ Bins(Order<T> order, float max, Key begin, Key end)
      : even(max, order.floor_of(end)), are_even(begin == 0 && order.token(end) == 0 && even.exist()) {
    shift = ::max(64 - int(kLogBins) - __clzll(end - 1 - begin), 0);
  }

  // Adds the elements that have a bit in `mask`, one by one.
  __device__ __forceinline__ void add(Histogram& histogram, Order<T> order, const Group<T>& group, uint32_t mask,
                                      Key begin, const Weights& weights) const {
    for (; mask; mask &= mask - 1) {
      const Key key = group.key(order, __ffs(mask) - 1);
      histogram.add(are_even ? even.of(order.logit(key)) : (key - begin) >> shift, weights(order.logit(key)));
    }
  }
};

struct Search {
  // The last kept key is in [begin, end). When the search is over, the two are equal.
  Key begin;
  Key end;
  uint64_t goal;    // It counts from `begin`, and may be zero like the amount of a Goal.
  bool is_crowded;  // Whether the range may hold more than half a shortlist, which leaves room for a bound's error.

  static constexpr uint32_t kCrowd = kShortlistCapacity / 2;

  __device__ __forceinline__ bool is_over() const { return begin == end; }

  // Narrows the range to the bin in which a histogram's search has found the goal.
  template <class T>
  __device__ __forceinline__ void narrow(Order<T> order, const Weights& weights, Goal sought, const Found& found) {
    const Bins<T> bins(order, weights.max(), begin, end);
    if (found.bin == kBins) {
      begin = end;
      return;
    }
    goal = sought.given(found.total) - found.before;
    if (bins.are_even) {
      if (found.bin > 0) begin = order.end_at(bins.even.floor(found.bin - 1));
      end = min(end, order.end_at(bins.even.floor(found.bin)));
    } else {
      begin += Key{found.bin} << bins.shift;
      end = min(end, begin + (Key{1} << bins.shift));
    }
    // A token that weighs less than 1 may have been rounded to nothing, and then the sum says nothing of their number.
    const float least = floorf(weights.unrounded(order.floor_of(end)));
    is_crowded = end - begin > kCrowd && float(found.through - found.before) > kCrowd * least;
  }
};

}  // namespace kernel_grid::sampling
