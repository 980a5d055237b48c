// The live part of one row, seen as aligned vectors.
//
// The first and the last vector may stick out of the window. Those edges are read element by element and padded with
// -inf, so no byte outside the window is touched and every other vector takes the fast path, whatever the alignment.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/topk/gpu/ptx.cuh"
#include "kernels/topk/select/args.h"

namespace kernel_grid::topk::gpu {

// The grid is (cluster size, rows, more rows), since one dimension holds only 65,535.
__device__ __forceinline__ int64_t row_of_block() { return int64_t{blockIdx.z} * gridDim.y + blockIdx.y; }

__device__ __forceinline__ int64_t read(const RowIntegers& integers, int64_t row) {
  const int64_t at = row * integers.stride;
  return integers.is_int64 ? static_cast<const int64_t*>(integers.data)[at]
                           : static_cast<const int32_t*>(integers.data)[at];
}

template <class F>
struct Window {
  using Bits = typename F::Bits;

  const uint4* vectors;
  int begin;   // the window's first column
  int length;  // in elements
  int head;    // elements of padding in vector 0

  __device__ __forceinline__ Window(const Problem& problem, int64_t row) {
    begin = 0;
    length = problem.width;
    if (problem.begin.data || problem.end.data) {
      wait_for_earlier_kernels();
      const int64_t given_end = problem.end.data ? read(problem.end, row) : length;
      const int64_t given_begin = problem.begin.data ? read(problem.begin, row) : 0;
      const int64_t end = min(max(given_end, int64_t{0}), int64_t{length});
      begin = min(max(given_begin, int64_t{0}), end);
      length = end - begin;
    }
    const Bits* first = static_cast<const Bits*>(problem.input) + row * problem.input_stride + begin;
    head = reinterpret_cast<uintptr_t>(first) % kVectorBytes / sizeof(Bits);
    vectors = reinterpret_cast<const uint4*>(reinterpret_cast<uintptr_t>(first) / kVectorBytes * kVectorBytes);
    __builtin_assume(__isGlobal(vectors));
  }

  // Vectors [first_whole, end_whole) lie inside the window. The rest of [0, size) are edges.
  __device__ __forceinline__ int size() const { return (span() + F::kPerVector - 1) / F::kPerVector; }
  __device__ __forceinline__ int first_whole() const { return head != 0; }
  __device__ __forceinline__ int end_whole() const { return max(int(span() / F::kPerVector), first_whole()); }

  // Elements are numbered from the start of vector 0.
  __device__ __forceinline__ int column_of(uint32_t element) const { return begin + (element - head); }

  __device__ __forceinline__ Bits element_or_padding(uint32_t element) const {
    return element - head < uint32_t(length) ? reinterpret_cast<const Bits*>(vectors)[element] : F::kMinusInfinity;
  }

  __device__ __forceinline__ Bits at_column(int column) const {
    return reinterpret_cast<const Bits*>(vectors)[uint32_t(column - begin) + head];
  }

  __device__ __forceinline__ uint4 load(int vector) const {
    if (vector >= first_whole() && vector < end_whole()) return vectors[vector];
    uint32_t words[4] = {};
#pragma unroll
    for (int i = 0; i < F::kPerVector; ++i) {
      const uint32_t bits = element_or_padding(uint32_t(vector) * F::kPerVector + i);
      words[i * sizeof(Bits) / 4] |= bits << (i * 8 * sizeof(Bits) % 32);
    }
    return {words[0], words[1], words[2], words[3]};
  }

  __device__ __forceinline__ uint4 load_in_turn(int vector) const { return load(vector); }

 private:
  __device__ __forceinline__ uint32_t span() const { return uint32_t(head) + length; }
};

// The vectors of a window that one block of a cluster works on.
struct Slice {
  int blocks;  // that have a slice
  int stride;  // the size of the largest slice
  int first;
  int end;
  bool has_head;
  bool has_tail;

  // A short window is split fewer ways than the cluster allows. Powers of two keep divisions off the critical path.
  template <class F>
  __device__ __forceinline__ Slice(const Window<F>& window, int block, int log_cluster_size, int log_min_size) {
    const int size = window.size();
    const int log_blocks = min(31 - __clz(size >> log_min_size | 1), log_cluster_size);
    blocks = 1 << log_blocks;
    stride = (size + blocks - 1) >> log_blocks;
    first = block * stride;
    end = min(first + stride, size);
    has_head = first < window.first_whole();
    has_tail = end > window.end_whole();
  }

  __device__ __forceinline__ int first_whole() const { return first + has_head; }
  __device__ __forceinline__ int end_whole() const { return end - has_tail; }
};

}  // namespace kernel_grid::topk::gpu
