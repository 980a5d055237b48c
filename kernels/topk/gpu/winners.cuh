// The last steps of the kernels that read a row once. A block lists its winners in shared memory, so that it can write
// them with consecutive threads. If they are to be sorted, it sends them to the team's leader instead.
#pragma once

#include <cstdint>

#include "kernels/shared/select/sort.cuh"
#include "kernels/topk/gpu/cut.cuh"
#include "kernels/topk/gpu/merge_sort.cuh"
#include "kernels/topk/gpu/output.cuh"

namespace kernel_grid::topk::gpu {

// What the caller wants of a team's search.
template <ValueFormat F>
__device__ __forceinline__ Goal goal_of(const Args& args, const Window<F>& window, uint32_t undecided) {
  return {.k = uint32_t(args.problem.k),
          .slack = uint32_t(args.digest.slack),
          .undecided = undecided,
          .padding = uint32_t(window.head),
          .stops_at_nan = args.problem.on_nan != OnNan::kCountAsLargest};
}

// What a block has to show for its row.
struct Outcome {
  enum Kind : int {
    kListed,    // its winners are in its list
    kWholeRow,  // the window has at most k elements, so all of them win
    kMetNan,
  };

  Kind kind = kWholeRow;
  int first_slot = 0;  // of the block's winners. Padding that ties with a real -inf has the slots below zero
  int count = 0;       // of the block's winners
  int in_team = 0;     // the winners of all members
};

template <ValueFormat F>
class Winners {
 public:
  __device__ __forceinline__ Winners(const Args& args, const Window<F>& window, char* dynamic_shared, int list_offset)
      : args_(args), window_(window), shared_(dynamic_shared), list_offset_(list_offset) {}

  // The `emit` to give to collect(), for masks of kBits bits.
  template <int kBits>
  __device__ __forceinline__ auto lister() const {
    return [list = ptx::shared_address(list())](uint32_t bits, uint32_t element, uint32_t n) {
      // To find a set bit costs about as much as to test two or three.
      if (kBits <= 8 || __any_sync(warp::kAllLanes, 5 * __popc(bits) > 2 * kBits)) {
        if (kBits == 32 && bits == ~0u) {
          list_all(element, list + n * sizeof(uint16_t));
          bits = 0;
        }
        list_by_testing<kBits>(bits, element, list + n * sizeof(uint16_t));
      } else {
        list_by_finding(bits, element, list + n * sizeof(uint16_t));
      }
    };
  }

  // The whole team calls this. column_of and bits_of take the numbers that collect() gave to the elements.
  template <class ColumnOf, class BitsOf>
  __device__ __forceinline__ void deliver(const Outcome& outcome, const Output<F>& output, Team auto& team,
                                          ColumnOf column_of, BitsOf bits_of) const {
    __syncthreads();
    const uint32_t k = args_.problem.k, end_listed = outcome.first_slot + outcome.count;
    const bool is_listed = outcome.kind == Outcome::kListed;
    const uint16_t* const by_slot = list() - outcome.first_slot;
    Slots slots = {uint32_t(max(outcome.first_slot, 0)), end_listed, end_listed};
    if (is_listed && args_.digest.only_int32_indices) {
      return output.template write_int32<false>(slots, [&](uint32_t slot) { return column_of(by_slot[slot]); });
    }

    const auto column_at = [&](uint32_t slot) {
      return is_listed ? column_of(by_slot[slot]) : window_.begin + int(slot);
    };
    const auto bits_at = [&](uint32_t slot, int column) {
      return is_listed ? bits_of(by_slot[slot]) : window_.at_column(column);
    };
    const bool sorts = args_.problem.order == Order::kByValue && outcome.kind != Outcome::kMetNan;
    if (sorts) {
#pragma unroll 1
      for (uint32_t slot = slots.begin + threadIdx.x; slot < end_listed; slot += blockDim.x) {
        const int column = column_at(slot);
        team.send_to_leader(keys() + slot, select::sort_key<F>(bits_at(slot, column), column));
      }
    }
    const uint64_t* sorted = nullptr;
    if (sorts || !is_listed) {
      if (team.member() != 0) return;
      slots = {0, min(uint32_t(outcome.in_team), k), k};
    }
    if (sorts) {
      team.wait_for_keys(outcome.in_team);
      sorted = merge_sort(keys(), reinterpret_cast<uint64_t*>(shared_), outcome.in_team);
    }
    output.write(
        slots, outcome.kind == Outcome::kMetNan,
        [&](uint32_t slot) { return sorts ? select::column_of_key(sorted[slot]) : column_at(slot); },
        [&](uint32_t slot, int column) { return sorts ? bits_of_key(sorted[slot]) : bits_at(slot, column); });
  }

 private:
  __device__ __forceinline__ uint16_t* list() const { return reinterpret_cast<uint16_t*>(shared_ + list_offset_); }
  __device__ __forceinline__ uint64_t* keys() const {
    return reinterpret_cast<uint64_t*>(shared_ + args_.sizes.shared.sort_keys);
  }

  // A rank does not tell -0 from +0, nor one NaN from another, so those come from the row.
  __device__ __forceinline__ typename F::Bits bits_of_key(uint64_t key) const {
    const uint32_t rank = key >> 32;
    return rank == 0 || rank == F::kSign - 1 ? window_.at_column(select::column_of_key(key)) : F::bits_of(rank);
  }

  // For 32 winners in a row, as sorted scores have them. Neighbouring lanes then store 64 or 128 bytes apart, so each
  // starts at another of its elements, and they meet in fewer banks.
  static __device__ __forceinline__ void list_all(uint32_t element, uint32_t to) {
#pragma unroll 16
    for (uint32_t step = 0; step < 32; ++step) {
      const uint32_t i = (step + 2 * threadIdx.x) % 32;
      ptx::store_shared_if(true, to + i * sizeof(uint16_t), element + i);
    }
  }

  // Both store element + i for each bit i that is set, from the shared address `to` on.
  template <int kBits>
  static __device__ __forceinline__ void list_by_testing(uint32_t bits, uint32_t element, uint32_t to) {
#pragma unroll
    for (int i = 0; i < kBits; ++i) {
      const uint32_t bit = ptx::opaque(bits & 1u << i);
      ptx::store_shared_if(bit, to, element + i);
      to += i == 0 ? 2 * bit : bit >> (i - 1);  // two bytes if the bit is set
    }
  }

  // It takes several bits a step, since finding a bit takes far longer than clearing one.
  static __device__ __forceinline__ void list_by_finding(uint32_t bits, uint32_t element, uint32_t to) {
    constexpr int kAtOnce = 4;
#pragma unroll 1
    for (; bits != 0; to += kAtOnce * sizeof(uint16_t)) {
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const uint32_t rest = bits & (bits - 1);
        ptx::store_shared_if(bits, to + i * sizeof(uint16_t), element + (31 - __clz(bits ^ rest)));
        bits = rest;
      }
    }
  }

  const Args& args_;
  Window<F> window_;
  char* shared_;
  int list_offset_;
};

// The short way out for a block that has no slice, and for a window of at most k elements in a call that takes the
// quick way of writing. Returns whether the block is done.
template <ValueFormat F>
__device__ __forceinline__ bool finish_early(const Args& args, const Window<F>& window, int64_t row, int member,
                                             bool has_slice) {
  const bool is_short = window.length <= args.problem.k;
  if (has_slice && !is_short) return false;
  if (member == 0 && !args.digest.only_int32_indices) return false;
  wait_and_admit_next_kernel();
  if (member == 0) {
    Output<F>(args, window, row)
        .template write_int32<true>({0, uint32_t(window.length), uint32_t(args.problem.k)},
                                    [&](uint32_t slot) { return window.begin + int(slot); });
  }
  return true;
}

}  // namespace kernel_grid::topk::gpu
