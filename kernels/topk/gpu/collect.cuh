// Finds the winners of a cut and their places in column order. Prefix sums give the places, so ties go to the lowest
// column and every run gives the same bytes.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/runtime/device/block_scan.cuh"
#include "kernels/topk/gpu/cut.cuh"
#include "kernels/topk/gpu/registers.cuh"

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
    const Prefix prefix = scan_.over_threads(better + (tied << 16));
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

namespace collect_detail {

// One bit for each of up to 32 consecutive elements.
struct Marks {
  uint32_t better = 0;
  uint32_t tied = 0;
};

// Compares vectors with a cut. A comparison with NaN counts as "above", which puts NaN first and lets every element
// pass the NaN that follows -inf.
template <ValueFormat F>
class Marker {
 public:
  __device__ __forceinline__ explicit Marker(const Cut& cut)
      : is_at_nan_(cut.rank < F::kBestRank),
        at_cut_(F::word_of(cut.rank)),
        past_cut_(F::word_of(max(F::next_rank(cut.last_rank), F::kBestRank))) {}

  // Until finish(), `tied` also has the bits of the better elements.
  __device__ __forceinline__ void mark(Marks& marks, int first_bit, uint4 vector) const {
    marks.better += F::mask_above_or_nan(vector, at_cut_) << first_bit;
    marks.tied += F::mask_above_or_nan(vector, past_cut_) << first_bit;
  }

  __device__ __forceinline__ Marks finish(Marks marks, uint32_t real_elements = ~0u) const {
    const uint32_t better = is_at_nan_ ? 0 : marks.better;
    return {better & real_elements, (marks.tied ^ better) & real_elements};
  }

 private:
  bool is_at_nan_;
  uint32_t at_cut_;
  uint32_t past_cut_;
};

// Lane l has a byte for each of its warp's vectors l, l + 32, l + 64 and l + 96. It gets those of 4 l to 4 l + 3.
__device__ __forceinline__ uint32_t regroup_bytes(uint32_t bytes) {
  uint32_t from[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) from[i] = warp::broadcast(bytes, 4 * threadIdx.x + i);
  const uint32_t same_byte_of_both = 0x40 + 0x11 * (warp::lane() / 8);
  return __byte_perm(__byte_perm(from[0], from[1], same_byte_of_both), __byte_perm(from[2], from[3], same_byte_of_both),
                     0x5410);
}

// The low four bits of each byte, side by side.
__device__ __forceinline__ uint32_t low_nibbles(uint32_t bytes) {
  bytes &= 0x0F0F0F0F;
  return __byte_perm(bytes | bytes >> 4, 0, 0x4420);
}

// From marks with a byte for each vector in a thread's registers, to those of the kVectors consecutive vectors from
// threadIdx.x * kVectors on.
template <ValueFormat F, int kVectors>
__device__ __forceinline__ Marks in_column_order(Marks marks) {
  static_assert(kVectors == 1 || kVectors == 2 || kVectors == 4, "other numbers need their own regrouping");
  if constexpr (kVectors == 1) {
    return marks;
  } else if constexpr (kVectors == 2) {
    // The four bytes fit one word. Lane l needs the first or the second of each pair, from lanes 2 l and 2 l + 1.
    const uint32_t bytes = marks.better + (marks.tied << 16), selector = 0x6240 + 0x1111 * (warp::lane() / 16);
    const uint32_t both =
        __byte_perm(warp::broadcast(bytes, 2 * threadIdx.x), warp::broadcast(bytes, 2 * threadIdx.x + 1), selector);
    if constexpr (F::kPerVector == 8) return {both & 0xFFFF, both >> 16};
    return {low_nibbles(both) & 0xFF, low_nibbles(both) >> 8};
  } else if constexpr (F::kPerVector == 8) {
    return {regroup_bytes(marks.better), regroup_bytes(marks.tied)};
  } else {
    const uint32_t both = regroup_bytes(marks.better + (marks.tied << 4));
    return {low_nibbles(both), low_nibbles(both >> 4)};
  }
}

// Keeps the lowest `count` of the bits that are set. Only one thread of a team has to drop some but not all.
__device__ __forceinline__ uint32_t lowest_bits(uint32_t bits, uint32_t count) {
  uint32_t dropped = count < uint32_t(__popc(bits)) ? bits : 0;
#pragma unroll 1
  for (count = dropped ? count : 0; count != 0; --count) dropped &= dropped - 1;
  return bits ^ dropped;
}

}  // namespace collect_detail

// A block's share of its team's winners.
struct Collected {
  int first_slot;
  int count;
};

// An element that an open cut leaves undecided.
struct Candidate {
  uint32_t rank;
  uint32_t element;
};

// Takes the place of `settle` where no cut is left open.
struct NeverOpen {};

// Both forms call emit(bits, element, n). Bit i of `bits` says that element + i wins, and the first of those is the
// block's n-th winner. Elements are numbered from the start of the source. Whole warps call `emit`.
//
// If the cut is open, they first call settle(bits, candidate), which is to do as Shortlist::settle does.
template <ValueFormat F, int kVectors, int kThreads, class Settle, class Emit>
__device__ __forceinline__ Collected collect(const Registers<F, kVectors>& source, const Cut& cut,
                                             BlockScan<kThreads>& scan, Settle settle, Emit emit) {
  using namespace collect_detail;
  constexpr int kElements = kVectors * F::kPerVector;
  static_assert(kThreads * kElements < 65536, "the placer counts in 16 bits");
  const Marker<F> marker(cut);
  Marks marks;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) marker.mark(marks, 8 * i, source[i]);
  marks = marker.finish(marks);

  int first_slot = cut.first_slot;
  if constexpr (!std::is_same_v<Settle, NeverOpen>) {
    if (cut.is_open()) {
      first_slot += settle(marks.tied, [&](uint32_t bit) {
        const uint32_t i = bit / 8 % kVectors, within = bit % F::kPerVector;
        return Candidate{F::rank(source.element(i, within)), source.number_in_block(i) * F::kPerVector + within};
      });
    }
  }

  marks = in_column_order<F, kVectors>(marks);
  Placer<kThreads> placer(scan, cut.ties);
  const auto [slot, ties] = placer.place(__popc(marks.better), __popc(marks.tied));
  emit(marks.better | lowest_bits(marks.tied, ties), threadIdx.x * kElements, slot);
  return {first_slot, int(placer.placed())};
}

// The most vectors that one round takes from a NumberedSource. If cuts may be open, there is only one round.
template <ValueFormat F, int kWords, int kThreads>
inline constexpr int kCollectRound = kThreads * kWords * (32 / F::kPerVector);

// In each round, a thread takes a run of vectors that kWords words can mark.
template <ValueFormat F, int kWords, int kThreads, class Settle, class Emit>
__device__ __forceinline__ Collected collect(const NumberedSource auto& source, const Cut& cut,
                                             BlockScan<kThreads>& scan, Settle settle, Emit emit) {
  using namespace collect_detail;
  constexpr int kPerWord = 32 / F::kPerVector, kLongestRun = kWords * kPerWord;
  constexpr bool kSettles = !std::is_same_v<Settle, NeverOpen>;
  static_assert(kThreads * kWords * 32 < 65536, "the placer counts a round in 16 bits");
  const Marker<F> marker(cut);
  Placer<kThreads> placer(scan, cut.ties);
  int first_slot = cut.first_slot, round = 0;

  // An empty source has a round too, in which its block takes part in settling the cut.
#pragma unroll 1
  do {
    const int run = min(uint32_t(source.size() - round + kThreads - 1) / kThreads, kLongestRun);
    const bool warp_has_work = round + scan.warp_index() * warp::kLanes * run < source.size();
    const int first = round + threadIdx.x * run;
    const uint32_t element = uint32_t(first) * F::kPerVector;
    Marks marks[kWords];
#pragma unroll
    for (int i = 0; i < kLongestRun; ++i) {
      if (i >= run || !warp_has_work) break;
      marker.mark(marks[i / kPerWord], i % kPerWord * F::kPerVector, source.load(min(first + i, source.size() - 1)));
    }
    const int elements = min(source.size() - first, run) * F::kPerVector;
#pragma unroll
    for (int word = 0; word < kWords; ++word) {
      marks[word] = marker.finish(marks[word], __funnelshift_lc(~0u, 0, max(elements - 32 * word, 0)));
    }

    if constexpr (kSettles) {
      static_assert(kWords == 2, "two words make the candidates' mask");
      if (cut.is_open()) {
        uint64_t tied = marks[0].tied | uint64_t{marks[1].tied} << 32;
        first_slot += settle(
            tied, [&](uint32_t bit) { return Candidate{F::rank(source.element(element + bit)), element + bit}; });
        marks[0].tied = tied, marks[1].tied = tied >> 32;
      }
    }

    uint32_t better = 0, tied = 0;
#pragma unroll
    for (const Marks& word : marks) better += __popc(word.better), tied += __popc(word.tied);
    auto [slot, ties] = placer.place(better, tied);
    static_assert(kWords <= 2, "the loop below shifts one word down");
#pragma unroll 1
    for (int word = 0; word < kWords && word * kPerWord < run; ++word) {
      const uint32_t taken = lowest_bits(marks[0].tied, ties), winners = marks[0].better | taken;
      emit(winners, element + 32 * word, slot);
      slot += __popc(winners);
      ties -= __popc(taken);
      marks[0] = marks[kWords - 1];
    }
    round += kCollectRound<F, kWords, kThreads>;
  } while (!kSettles && round < source.size());
  return {first_slot, int(placer.placed())};
}

}  // namespace kernel_grid::topk::gpu
