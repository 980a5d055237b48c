// Writes one row of the results: page table, offset, index type, values and fills.
#pragma once

#include <cstdint>

#include "kernels/shared/select/sort.cuh"
#include "kernels/topk/gpu/window.cuh"

namespace kernel_grid::topk::gpu {

using select::column_of_key;
using select::sort_key;
using select::sort_keys;

template <class F, int kThreads>
class Output {
 public:
  using Bits = typename F::Bits;

  __device__ __forceinline__ Output(const Problem& problem, int64_t row)
      : problem_(problem), row_(row), offset_(problem.index_offset.data ? read(problem.index_offset, row) : 0) {}

  // Writes slots [begin, end) with the whole block. bits_at(slot) is called only if values are wanted.
  template <class ColumnAt, class BitsAt>
  __device__ __forceinline__ void write(int begin, int end, ColumnAt column_at, BitsAt bits_at) const {
    const uint32_t first = uint32_t(begin) + threadIdx.x;
    if (problem_.page_table.entries == nullptr && !problem_.indices_are_int64 && !problem_.values &&
        !problem_.columns) {
      // The call that attention indexers make, without the branches below.
      int32_t* indices = static_cast<int32_t*>(problem_.indices) + row_ * problem_.indices_stride;
      uint32_t slot = first;
#pragma unroll 1
      for (; slot + (kAtOnce - 1) * kThreads < uint32_t(end); slot += kAtOnce * kThreads) {
        uint32_t columns[kAtOnce];
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) columns[i] = column_at(slot + i * kThreads);
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) (indices + slot)[i * kThreads] = columns[i] + uint32_t(offset_);
      }
#pragma unroll 1
      for (; slot < uint32_t(end); slot += kThreads) indices[slot] = uint32_t(column_at(slot)) + uint32_t(offset_);
      return;
    }
#pragma unroll 1
    for (uint32_t slot = first; slot < uint32_t(end); slot += kThreads) {
      write_winner(slot, column_at(slot), [&] { return bits_at(slot); });
    }
  }

  template <class GetBits>
  __device__ __forceinline__ void write_winner(uint32_t slot, int column, GetBits get_bits) const {
    const Bits bits = problem_.values ? get_bits() : 0;
    write_slot(slot, uint64_t(paged(column)) + uint64_t(offset_), column, bits);
  }

  __device__ __forceinline__ void write_sorted(const Window<F>& window, uint64_t* keys, int count) const {
    __syncthreads();
    sort_keys<kThreads>(keys, count);
    // A rank does not tell -0 from +0, nor one NaN from another, so the values come from the row.
    write(
        0, count, [&](uint32_t slot) { return column_of_key(keys[slot]); },
        [&](uint32_t slot) { return window.at_column(column_of_key(keys[slot])); });
  }

  // A window of at most k elements wins as a whole. Returns the number of keys that it leaves to write_sorted.
  __device__ __forceinline__ int write_short_row(const Window<F>& window, uint64_t* keys) const {
    fill_from(window.length, problem_.index_fill);
#pragma unroll 1
    for (uint32_t slot = threadIdx.x; slot < uint32_t(window.length); slot += kThreads) {
      const int column = window.begin + slot;
      if (problem_.order == Order::kByValue) {
        keys[slot] = sort_key<F>(window.at_column(column), column);
      } else {
        write_winner(slot, column, [&] { return window.at_column(column); });
      }
    }
    return problem_.order == Order::kByValue ? window.length : 0;
  }

  __device__ __forceinline__ void write_nan_row() const {
    if (problem_.abort_on_nan) __trap();
    fill_from(0, kNanMarker);
  }

 private:
  static constexpr int kAtOnce = 4;

  __device__ __forceinline__ int64_t paged(int column) const {
    const PageTable& table = problem_.page_table;
    if (table.entries == nullptr) return column;
    const uint32_t page = uint32_t(column) / uint32_t(table.page_size);
    const int64_t entry = table.entries[row_ * table.row_stride + page * table.page_stride];
    return entry * table.page_size + (column - page * table.page_size);
  }

  __device__ __forceinline__ void fill_from(uint32_t first, int64_t first_index) const {
#pragma unroll 1
    for (uint32_t slot = first + threadIdx.x; slot < uint32_t(problem_.k); slot += kThreads) {
      write_slot(slot, slot == first ? first_index : problem_.index_fill, -1, problem_.value_fill_bits);
    }
  }

  __device__ __forceinline__ void write_slot(uint32_t slot, int64_t index, int column, Bits bits) const {
    const int64_t strided = row_ * problem_.indices_stride + slot, dense = row_ * problem_.k + slot;
    if (problem_.indices_are_int64) {
      static_cast<int64_t*>(problem_.indices)[strided] = index;
    } else {
      static_cast<int32_t*>(problem_.indices)[strided] = int32_t(index);
    }
    if (problem_.values) static_cast<Bits*>(problem_.values)[dense] = bits;
    if (problem_.columns) problem_.columns[dense] = column;
  }

  const Problem& problem_;
  int64_t row_;
  int64_t offset_;
};

}  // namespace kernel_grid::topk::gpu
