// Counts the ranks of a block's elements into equal bins.
#pragma once

#include <cstdint>

#include "kernels/topk/gpu/ptx.cuh"
#include "kernels/topk/gpu/value_format.cuh"

namespace kernel_grid::topk::gpu {

inline constexpr int kLogBins = 9;
inline constexpr uint32_t kBins = 1 << kLogBins;

// Bin b holds the 2^shift ranks from start + (b << shift).
struct Bins {
  uint32_t start;
  uint32_t shift;

  static __device__ __forceinline__ Bins covering(uint32_t best, uint32_t worst) {
    return {best, uint32_t(max(32 - kLogBins - __clz(worst - best), 0))};
  }
};

// All zeros, except between a count and the search that takes its cells.
struct Histogram {
  alignas(16) uint32_t cells[kBins];
  uint32_t discarded;

  template <int kThreads>
  __device__ __forceinline__ void clear() {
    for (int i = threadIdx.x; i < kBins / 4; i += kThreads) reinterpret_cast<uint4*>(cells)[i] = {};
  }

  // Reads and clears this thread's kCount cells, and turns them into running sums.
  template <int kCount>
  __device__ __forceinline__ void take(uint32_t (&sums)[kCount]) {
    struct alignas(kCount < 4 ? 4 * kCount : 16) Cells {
      uint32_t counts[kCount];
    };
    Cells& mine = reinterpret_cast<Cells*>(cells)[threadIdx.x];
    const Cells taken = mine;
    mine = {};
#pragma unroll
    for (int i = 0; i < kCount; ++i) sums[i] = taken.counts[i] + (i ? sums[i - 1] : 0);
  }

  // Coarse bins look at the leading 16 bits of a rank, two elements at a time. They count all better ranks into bin 0,
  // and notice NaN. Fine bins split one coarse bin of float32, and count nothing outside themselves.
  template <class F>
  static __device__ __forceinline__ bool is_coarse(Bins bins) {
    return F::kTrailingBits == 0 || int(bins.shift) >= F::kTrailingBits;
  }

  // Counts this thread's share of the source, and says whether it met a NaN.
  template <class F, int kThreads, class Source>
  __device__ __forceinline__ bool count(const Source& source, Bins bins) {
    if (!is_coarse<F>(bins)) {
      count_fine<F, kThreads>(source, bins);
      return false;
    }
    const Bins leading = {bins.start >> F::kTrailingBits, bins.shift - F::kTrailingBits};
    return leading.shift == 0 ? count_coarse<F, kThreads, false>(source, leading)
                              : count_coarse<F, kThreads, true>(source, leading);
  }

 private:
  __device__ __forceinline__ uint32_t address() const { return __cvta_generic_to_shared(cells); }

  template <class F, int kThreads, bool kShifted, class Source>
  __device__ __forceinline__ bool count_coarse(const Source& source, Bins bins) {
    constexpr uint32_t kBoth = 0x10001;
    const uint32_t start = bins.start * kBoth, kept_bits = (0xFFFFu >> bins.shift) * kBoth;
    uint32_t best = ~0u;
#pragma unroll 1
    for (int i = threadIdx.x; i < source.size(); i += kThreads) {
      uint32_t pairs[F::kPerVector / 2];
      F::leading_ranks(source.load_in_turn(i), pairs);
#pragma unroll
      for (int j = 0; j < F::kPerVector / 2; ++j) {
        if (j % 2) best = __vimin3_u16x2(best, pairs[j - 1], pairs[j]);
        uint32_t offsets = __vmaxu2(pairs[j], start) - start;
        if constexpr (kShifted) offsets = offsets >> bins.shift & kept_bits;
        offsets = __vminu2(offsets, kBins * kBoth);
        // One dot product picks a half, scales it to bytes and adds the base.
        ptx::increment(__dp2a_lo(offsets, 0x0004u, address()));
        ptx::increment(__dp2a_lo(offsets, 0x0400u, address()));
      }
    }
    return (best & 0xFFFF) == 0 || best >> 16 == 0;
  }

  template <class F, int kThreads, class Source>
  __device__ __forceinline__ void count_fine(const Source& source, Bins bins) {
    const uint32_t last = bins.start + min((kBins << bins.shift) - 1, F::kWorstRank - bins.start);
#pragma unroll 1
    for (int i = threadIdx.x; i < source.size(); i += kThreads) {
      F::visit_ranks_within(source.load(i), bins.start, last, [&](uint32_t rank) {
        ptx::increment(address() + 4 * ((rank - bins.start) >> bins.shift));
      });
    }
  }
};

// Where the k-th element of a team's histograms lies, and how many elements come before that bin and up to its end.
struct alignas(16) Found {
  uint32_t bin;  // kBins if the histograms hold fewer than k elements; `through` is then their number
  uint32_t better;
  uint32_t through;
  uint32_t nan;
  uint32_t better_in_earlier_members;
  uint32_t through_in_earlier_members;
};

}  // namespace kernel_grid::topk::gpu
