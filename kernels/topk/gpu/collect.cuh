// Lists the winners of a cut in column order. Prefix sums place them, so ties go to the lowest column and every run
// gives the same bytes.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/cut.cuh"

namespace kernel_grid::topk::gpu {

// Places items that beat a cut or tie with it, over several rounds of at most 65,535 items.
template <int kThreads>
class Placer {
 public:
  struct Place {
    uint32_t slot;  // of this thread's first winner
    uint32_t ties;  // that this thread may still take
  };

  __device__ __forceinline__ Placer(BlockScan<kThreads>& scan, uint32_t ties) : scan_(scan), ties_(ties) {}

  __device__ __forceinline__ Place place(uint32_t better, uint32_t tied) {
    const Prefix prefix = scan_.over_threads(better | tied << 16);
    const uint32_t taken_before = min(prefix.before >> 16, ties_), taken = min(prefix.total >> 16, ties_);
    const Place place = {placed_ + (prefix.before & 0xFFFF) + taken_before, ties_ - taken_before};
    placed_ += (prefix.total & 0xFFFF) + taken;
    ties_ -= taken;
    return place;
  }

  __device__ __forceinline__ uint32_t placed() const { return placed_; }

 private:
  BlockScan<kThreads>& scan_;
  uint32_t ties_;
  uint32_t placed_ = 0;
};

// Keeps the lowest `count` of the bits that are set.
__device__ __forceinline__ uint32_t lowest_bits(uint32_t bits, uint32_t count) {
  if (count == 0) bits = 0;
#pragma unroll 1
  while (uint32_t(__popc(bits)) > count) bits ^= 0x80000000u >> __clz(bits);
  return bits;
}

// Both call emit(true, slot++, first + i) for each bit i of `winners`. This one takes several winners a turn, since
// finding a bit takes far longer than clearing one.
template <int kAtOnce, class Emit>
__device__ __forceinline__ void emit_sparse(uint32_t winners, uint32_t first, uint32_t slot, Emit emit) {
#pragma unroll 1
  for (; winners != 0; slot += kAtOnce) {
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const uint32_t rest = winners & (winners - 1);
      emit(winners != 0, slot + i, first + (31 - __clz(winners ^ rest)));
      winners = rest;
    }
  }
}

// This one tests every bit, which is faster once a fifth of them are set.
template <int kAtOnce, class Emit>
__device__ __forceinline__ void emit_dense(uint32_t winners, uint32_t first, uint32_t slot, Emit emit) {
#pragma unroll 1
  for (; winners != 0; winners >>= kAtOnce, first += kAtOnce) {
#pragma unroll
    for (int i = 0; i < kAtOnce; ++i) {
      const bool wins = winners & 1u << i;
      emit(wins, slot, first + i);
      slot += wins;
    }
  }
}

// Calls emit(true, n, element) for the block's n-th winner, and returns their number. Calls with false mean nothing.
template <class F, int kAtOnce, int kWords, int kThreads, class Source, class Emit>
__device__ __forceinline__ uint32_t collect(const Source& source, const Cut& cut, BlockScan<kThreads>& scan,
                                            Emit emit) {
  // A thread takes a run of vectors, with one bit of kWords words for each of their elements.
  constexpr int kPerWord = 32 / F::kPerVector, kLongestRun = kWords * kPerWord;
  static_assert(kThreads * kWords * 32 < 65536, "the placer counts a round in 16 bits");
  const uint32_t bar = F::word_of(cut.rank);
  Placer<kThreads> placer(scan, cut.ties);

#pragma unroll 1
  for (int round = 0; round < source.size(); round += kLongestRun * kThreads) {
    const int run = min((source.size() - round + kThreads - 1) / kThreads, kLongestRun);
    const bool warp_has_work = round + scan.warp_index() * warp::kLanes * run < source.size();
    const int first = round + threadIdx.x * run;
    uint32_t better[kWords] = {}, tied[kWords] = {};
#pragma unroll
    for (int i = 0; i < kLongestRun; ++i) {
      if (i >= run || !warp_has_work) break;
      const uint4 vector = source.load(min(first + i, source.size() - 1));
      better[i / kPerWord] += F::template mask_above<false>(vector, bar) << (i % kPerWord * F::kPerVector);
      tied[i / kPerWord] += F::template mask_above<true>(vector, bar) << (i % kPerWord * F::kPerVector);
    }
    const int elements = min(source.size() - first, run) * F::kPerVector;
    uint32_t better_count = 0, tied_count = 0;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      const uint32_t in_source = __funnelshift_lc(~0u, 0, max(elements - 32 * word, 0));
      tied[word] = (tied[word] ^ better[word]) & in_source;
      better[word] &= in_source;
      better_count += __popc(better[word]);
      tied_count += __popc(tied[word]);
    }

    const uint32_t placed_earlier = placer.placed();
    auto [slot, ties] = placer.place(better_count, tied_count);
    const bool is_dense = kAtOnce > 1 && 5 * (placer.placed() - placed_earlier) > run * kThreads * F::kPerVector;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      if (word > 0 && run <= word * kPerWord) break;
      const uint32_t taken = lowest_bits(tied[word], ties), winners = better[word] | taken;
      const uint32_t first_element = uint32_t(first) * F::kPerVector + 32 * word;
      if (is_dense) {
        emit_dense<F::kPerVector>(winners, first_element, slot, emit);
      } else {
        emit_sparse<kAtOnce>(winners, first_element, slot, emit);
      }
      slot += __popc(winners);
      ties -= __popc(taken);
    }
  }
  return placer.placed();
}

}  // namespace kernel_grid::topk::gpu
