// Counts the ranks of a block's elements into equal bins.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/topk/gpu/ptx.cuh"
#include "kernels/topk/gpu/source.cuh"
#include "kernels/topk/gpu/value_format.cuh"

namespace kernel_grid::topk::gpu {

inline constexpr int kLogBins = 9;
inline constexpr uint32_t kBins = 1 << kLogBins;

// Bin b holds the 2^shift ranks from start + (b << shift) on. Bin 0 also holds all better ranks.
//
// Coarse bins go by the leading 16 bits of a rank, so that two elements are counted at a time. Only float32 has
// others, the fine bins. The start of coarse bins has no bit set after the leading 16.
struct alignas(8) Bins {
  uint32_t start;
  uint32_t shift;

  template <ValueFormat F>
  __device__ __forceinline__ bool are_coarse() const {
    return int(shift) >= F::kTrailingBits;
  }

  // Bins for the ranks from `best` to `worst`. Bin 0 is kept for the better ranks, which leaves the range up to half of
  // the bins.
  template <ValueFormat F>
  static __device__ __forceinline__ Bins covering(uint32_t best, uint32_t worst) {
    Bins bins = {0, uint32_t(max(32 - (kLogBins - 1) - __clz(worst - best), 0))};
    bins.start = best - min(best, 1u << bins.shift);
    if (bins.are_coarse<F>()) bins.start = bins.start >> F::kTrailingBits << F::kTrailingBits;
    return bins;
  }
};

// All zeros, except between a count and the search that takes its cells.
struct Histogram {
  alignas(16) uint32_t cells[kBins];
  uint32_t discarded;  // takes the ranks past the last bin, which is quicker than to skip them

  __device__ __forceinline__ void clear() {
    constexpr int kPerWarp = 4 * warp::kLanes;
#pragma unroll
    for (int first = 0; first < kBins; first += kPerWarp) {
      if (threadIdx.x < warp::kLanes) reinterpret_cast<uint4*>(cells + first)[threadIdx.x] = {};
    }
  }

  // Reads and clears the cells that make up the index-th uint2 or uint4.
  template <class Cells>
  __device__ __forceinline__ Cells take(int index) {
    Cells& wanted = reinterpret_cast<Cells*>(cells)[index];
    const Cells taken = wanted;
    wanted = {};
    return taken;
  }

  // Counts this thread's share of the source, and says whether it met a NaN.
  template <ValueFormat F>
  __device__ __forceinline__ bool count(const Source auto& source, Bins bins) {
    if constexpr (F::kTrailingBits > 0) {
      if (!bins.are_coarse<F>()) return count_fine<F>(source, bins);
    }
    const Bins leading = {bins.start >> F::kTrailingBits, bins.shift - F::kTrailingBits};
    if constexpr (F::kMantissaBits - F::kTrailingBits == Leading::kMantissaBits) {
      const bool all_positive =
          leading.shift == 0 && leading.start >= Leading::kBestRank && leading.start + kBins < Leading::kSign - 1;
      return all_positive ? count_positive<F>(source, leading) : count_coarse<F, true>(source, leading);
    } else {
      return leading.shift == 0 ? count_coarse<F, false>(source, leading) : count_coarse<F, true>(source, leading);
    }
  }

 private:
  using Leading = Format<ValueType::kBFloat16>;  // the leading 16 bits of float32, too

  static constexpr uint32_t kBothHalves = 0x10001;

  __device__ __forceinline__ uint32_t address() const { return ptx::shared_address(cells); }

  // The usual first pass over bfloat16 and float32, where each bin is one positive value of bfloat16. An element's
  // leading bits then give its bin, so the ranks need not be computed.
  template <ValueFormat F>
  __device__ __forceinline__ bool count_positive(const Source auto& source, Bins bins) {
    const auto high = Leading::as_pair(Leading::word_of(bins.start));
    const auto low = Leading::as_pair(Leading::word_of(bins.start + kBins));
    const uint32_t base = address() + 4 * Leading::bits_of(bins.start);
    auto greatest = low;
    const auto count_four = [&](uint32_t first, uint32_t second) {
      greatest = __hmax2_nan(greatest, __hmax2_nan(Leading::as_pair(first), Leading::as_pair(second)));
#pragma unroll
      for (const uint32_t word : {first, second}) {
        // The minimum of NaN and `high` is `high`, so NaN counts in bin 0.
        const int clamped = Leading::as_word(__hmax2(__hmin2(Leading::as_pair(word), high), low));
        // A dot product with the bytes (-4, 0) or (0, -4) picks a half and scales it to bytes.
        ptx::increment(base + __dp2a_lo(clamped, 0x00FC, 0));
        ptx::increment(base + __dp2a_lo(clamped, 0xFC00, 0));
      }
    };
    source.for_each([&](uint4 v) {
      if constexpr (F::kTrailingBits > 0) {
        count_four(ptx::truncate_to_bfloat16(v.x, v.y), ptx::truncate_to_bfloat16(v.z, v.w));
      } else {
        count_four(v.x, v.y);
        count_four(v.z, v.w);
      }
    });
    return __hneu2_mask(greatest, greatest) != 0;
  }

  // Here and above, `bins` are in terms of the leading 16 bits.
  template <ValueFormat F, bool kShifted>
  __device__ __forceinline__ bool count_coarse(const Source auto& source, Bins bins) {
    const uint32_t start = bins.start * kBothHalves, kept_bits = (0xFFFFu >> bins.shift) * kBothHalves;
    uint32_t best = ~0u;
    source.for_each([&](uint4 vector) {
      uint32_t pairs[F::kPerVector / 2];
      F::leading_ranks(vector, pairs);
#pragma unroll
      for (int j = 0; j < F::kPerVector / 2; ++j) {
        if (j % 2) best = __vimin3_u16x2(best, pairs[j - 1], pairs[j]);
        uint32_t offsets = __vmaxu2(pairs[j], start) - start;
        if constexpr (kShifted) offsets = offsets >> bins.shift & kept_bits;
        offsets = __vminu2(offsets, kBins * kBothHalves);
        // A dot product with the bytes (4, 0) or (0, 4) picks a half and scales it to bytes.
        ptx::increment(address() + __dp2a_lo(offsets, 0x0004u, 0u));
        ptx::increment(address() + __dp2a_lo(offsets, 0x0400u, 0u));
      }
    });
    return (best & 0xFFFF) == 0 || best >> 16 == 0;
  }

  template <ValueFormat F>
  __device__ __forceinline__ bool count_fine(const Source auto& source, Bins bins) {
    uint32_t best = ~0u;
    source.for_each([&](uint4 vector) {
#pragma unroll
      for (const uint32_t word : {vector.x, vector.y, vector.z, vector.w}) {
        const uint32_t rank = F::rank(word);
        best = min(best, rank);
        ptx::increment(address() + 4 * min((max(rank, bins.start) - bins.start) >> bins.shift, kBins));
      }
    });
    return best == 0;
  }
};

}  // namespace kernel_grid::topk::gpu
