// The live part of one row, seen as aligned vectors.
//
// The first and the last vector may stick out of the window. Those edges are read element by element and padded with
// -inf, so no byte outside the window is read and every other vector takes the fast path, whatever the alignment.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/topk/gpu/ptx.cuh"
#include "kernels/topk/gpu/value_format.cuh"
#include "kernels/topk/select/args.h"

namespace kernel_grid::topk::gpu {

// The grid is (cluster size, rows, more rows), since one dimension holds only 65,535.
__device__ __forceinline__ int64_t row_of_block() { return uint64_t{blockIdx.z} * gridDim.y + blockIdx.y; }

__device__ __forceinline__ int64_t read(const RowIntegers& integers, int64_t row) {
  const int64_t at = row * integers.stride;
  return integers.is_int64 ? static_cast<const int64_t*>(integers.data)[at]
                           : static_cast<const int32_t*>(integers.data)[at];
}

// The clamped `begin` and `end` of a row. Earlier kernels must have ended.
struct Bounds {
  int begin;
  int length;

  __device__ __forceinline__ Bounds(const Problem& problem, int64_t row) {
    const int64_t given_end = problem.end.data ? read(problem.end, row) : problem.width;
    const int64_t given_begin = problem.begin.data ? read(problem.begin, row) : 0;
    const int64_t end = min(max(given_end, int64_t{0}), int64_t{problem.width});
    begin = min(max(given_begin, int64_t{0}), end);
    length = min(int(end) - begin, problem.longest);
  }
};

template <ValueFormat F>
struct Window {
  using Bits = typename F::Bits;

  const uint4* vectors;
  int begin;   // the window's first column
  int length;  // in elements
  int head;    // elements of padding in vector 0

  // Without `begin` and `end` this reads no memory, and so does not wait for earlier kernels.
  __device__ __forceinline__ Window(const Args& args, int64_t row) {
    const Problem& problem = args.problem;
    begin = 0;
    length = problem.width;
    if (args.digest.is_ragged) {
      wait_for_earlier_kernels();
      const Bounds bounds(problem, row);
      begin = bounds.begin;
      length = bounds.length;
    }
    const Bits* first = static_cast<const Bits*>(problem.input) + row * problem.input_stride + begin;
    head = reinterpret_cast<uintptr_t>(first) % kVectorBytes / sizeof(Bits);
    vectors = reinterpret_cast<const uint4*>(reinterpret_cast<uintptr_t>(first) / kVectorBytes * kVectorBytes);
  }

  // Vectors [first_whole, end_whole) lie inside the window. The rest of [0, size) are edges.
  __device__ __forceinline__ int size() const { return (span() + F::kPerVector - 1) / F::kPerVector; }
  __device__ __forceinline__ int first_whole() const { return head != 0; }
  __device__ __forceinline__ int end_whole() const { return max(int(span() / F::kPerVector), first_whole()); }
  __device__ __forceinline__ bool is_whole(int vector) const { return vector >= first_whole() && vector < end_whole(); }
  __device__ __forceinline__ bool has_edges() const { return (head | length) % F::kPerVector != 0; }

  // Elements are numbered from the start of vector 0.
  __device__ __forceinline__ int column_of(uint32_t element) const { return begin + (element - head); }

  __device__ __forceinline__ Bits element_or_padding(uint32_t element) const {
    return element - head < uint32_t(length) ? at_element(element) : F::kMinusInfinity;
  }

  __device__ __forceinline__ Bits at_element(uint32_t element) const {
    return ptx::load(reinterpret_cast<const Bits*>(vectors) + element);
  }
  __device__ __forceinline__ Bits at_column(int column) const { return at_element(uint32_t(column - begin) + head); }

  __device__ __forceinline__ uint4 load_whole(int vector) const { return ptx::load(vectors + vector); }

  __device__ __forceinline__ uint4 load_edge(int vector) const {
    uint32_t words[4] = {};
#pragma unroll
    for (int i = 0; i < F::kPerVector; ++i) {
      const uint32_t bits = element_or_padding(uint32_t(vector) * F::kPerVector + i);
      words[i * sizeof(Bits) / 4] |= bits << (i * 8 * sizeof(Bits) % 32);
    }
    return {words[0], words[1], words[2], words[3]};
  }

  __device__ __forceinline__ uint4 load(int vector) const {
    return is_whole(vector) ? load_whole(vector) : load_edge(vector);
  }

  template <class Visit>
  __device__ __forceinline__ void for_each(Visit visit) const {
#pragma unroll 1
    for (int vector = threadIdx.x; vector < size(); vector += blockDim.x) visit(load(vector));
  }

 private:
  __device__ __forceinline__ uint32_t span() const { return uint32_t(head) + length; }
};

}  // namespace kernel_grid::topk::gpu
