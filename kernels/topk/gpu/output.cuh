// Writes one row of the results: indices, by way of the page table and the offset, and values and fills.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/topk/gpu/ptx.cuh"
#include "kernels/topk/gpu/window.cuh"

namespace kernel_grid::topk::gpu {

// The slots that one block writes: [begin, end_winners) get winners, and [end_winners, end) get fills.
struct Slots {
  uint32_t begin;
  uint32_t end_winners;
  uint32_t end;
};

// The whole block makes each call, except write_winner.
template <ValueFormat F>
class Output {
 public:
  using Bits = typename F::Bits;

  // This reads the row's offset, so earlier kernels must have ended.
  __device__ __forceinline__ Output(const Args& args, const Window<F>& window, int64_t row)
      : args_(args),
        problem_(args.problem),
        window_(window),
        row_(row),
        int32_indices_(ptx::opaque(static_cast<uint32_t*>(problem_.indices.data) + row * problem_.indices.stride)) {
    if (!args.digest.maps_indices) return;
    if (problem_.relative) origin_ = window.begin;
    const RowIntegers& offsets = problem_.index_offset;
    if (offsets.data) offset_ = static_cast<const int32_t*>(offsets.data)[row * offsets.stride];
    const PageTable& table = problem_.page_table;
    const int64_t table_row = table.rows.data ? min(max(read(table.rows, row), int64_t{0}), table.last_row) : row;
    pages_ = table.entries + table_row * table.row_stride;
  }

  // Asks L2 for the pages of these vectors, so that the last step does not wait for DRAM. With small pages that could
  // be more than the row itself, so a thread asks for one sector at most.
  __device__ __forceinline__ void prefetch_pages(int first_vector, int end_vector) const {
    constexpr int kPerSector = 32 / sizeof(int32_t);
    if (!args_.digest.is_paged) return;
    const uint32_t first = max(uint32_t(first_vector) * F::kPerVector, window_.head);
    const uint32_t end = min(uint32_t(end_vector) * F::kPerVector, uint32_t(window_.head) + window_.length);
    const uint32_t page = page_of(window_.column_of(first) - origin_) + threadIdx.x * kPerSector;
    ptx::prefetch_if(page <= page_of(window_.column_of(end - 1) - origin_),
                     pages_ + page * problem_.page_table.page_stride);
  }

  // The quick way, for calls with Digest::only_int32_indices. Those are the calls that attention indexers make.
  template <bool kMayFill, class ColumnAt>
  __device__ __forceinline__ void write_int32(Slots slots, ColumnAt column_at) const {
    if (args_.digest.is_paged) {
      store_int32<kMayFill>(slots, [&](uint32_t slot) { return uint32_t(paged(column_at(slot) - origin_)) + offset_; });
    } else {
      store_int32<kMayFill>(slots, [&](uint32_t slot) { return uint32_t(column_at(slot) - origin_) + offset_; });
    }
  }

  // The way for any call. bits_at(slot, column) is called only if values are wanted.
  template <class ColumnAt, class BitsAt>
  __device__ __forceinline__ void write(Slots slots, bool marks_nan, ColumnAt column_at, BitsAt bits_at) const {
    if (marks_nan && problem_.on_nan == OnNan::kAbort) __trap();
#pragma unroll 1
    for (uint32_t slot = slots.begin + threadIdx.x; slot < slots.end; slot += blockDim.x) {
      const int64_t fill = marks_nan && slot == 0 ? problem_.nan_marker : problem_.index_fill;
      Entry entry = {fill, fill, -1, Bits(problem_.value_fill_bits)};
      if (slot < slots.end_winners) {
        const int column = column_at(slot);
        entry = entry_of(column, problem_.values.data ? bits_at(slot, column) : 0);
      }
      store(slot, entry);
    }
  }

  __device__ __forceinline__ void write_winner(uint32_t slot, int column) const {
    store(slot, entry_of(column, problem_.values.data ? window_.at_column(column) : 0));
  }

 private:
  // What one slot holds in each output.
  struct Entry {
    int64_t index;
    int64_t raw_index;
    int column;
    Bits bits;
  };

  __device__ __forceinline__ Entry entry_of(int column, Bits bits) const {
    const int raw = column - origin_;
    return {int64_t(uint64_t(args_.digest.is_paged ? paged(raw) : raw) + uint64_t(offset_)), raw, column, bits};
  }

  __device__ __forceinline__ uint32_t page_of(uint32_t index) const {
    return uint64_t{index} * args_.sizes.by_page_size.multiplier >> args_.sizes.by_page_size.shift;
  }

  __device__ __forceinline__ int64_t paged(int index) const {
    const PageTable& table = problem_.page_table;
    const uint32_t page = page_of(index);
    return int64_t{pages_[page * table.page_stride]} * table.page_size + (index - page * table.page_size);
  }

  // A thread has several loads under way before its first store, and no branch comes between them. So it asks for the
  // last winner again in place of a slot that has none.
  template <bool kMayFill, class IndexAt>
  __device__ __forceinline__ void store_int32(Slots slots, IndexAt index_at) const {
    constexpr int kAtOnce = 4;
    uint32_t slot = slots.begin + (threadIdx.x - warp::lane()) * kAtOnce + warp::lane();
#pragma unroll 1
    for (; slot < slots.end; slot += kAtOnce * blockDim.x) {
      uint32_t batch[kAtOnce] = {};
      if (!kMayFill || slot < slots.end_winners) {
#pragma unroll
        for (int i = 0; i < kAtOnce; ++i) batch[i] = index_at(min(slot + i * warp::kLanes, slots.end_winners - 1));
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        const uint32_t own = slot + i * warp::kLanes;
        if (kMayFill && own >= slots.end_winners) batch[i] = problem_.index_fill;
        ptx::store_if(own < slots.end, int32_indices_ + slot + i * warp::kLanes, batch[i]);
      }
    }
  }

  __device__ __forceinline__ void store_index(const OutputRows& rows, uint32_t slot, int64_t index) const {
    const int64_t at = row_ * rows.stride + slot;
    ptx::store_if(rows.is_int64, static_cast<uint64_t*>(rows.data) + at, uint64_t(index));
    ptx::store_if(!rows.is_int64, static_cast<uint32_t*>(rows.data) + at, uint32_t(index));
  }

  __device__ __forceinline__ void store(uint32_t slot, const Entry& entry) const {
    store_index(problem_.indices, slot, entry.index);
    const OutputRows& values = problem_.values;
    ptx::store_if(values.data, static_cast<Bits*>(values.data) + row_ * values.stride + slot, entry.bits);
    if (problem_.raw_indices.data) store_index(problem_.raw_indices, slot, entry.raw_index);
    if (problem_.columns.data) static_cast<int32_t*>(problem_.columns.data)[row_ * problem_.k + slot] = entry.column;
  }

  const Args& args_;
  const Problem& problem_;
  Window<F> window_;
  int64_t row_;
  uint32_t* int32_indices_;  // this row's, if the indices are int32
  int origin_ = 0;           // the column that has index 0
  int32_t offset_ = 0;
  const int32_t* pages_ = nullptr;  // this row's part of the page table
};

}  // namespace kernel_grid::topk::gpu
