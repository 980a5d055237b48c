#pragma once

#include "kernels/grouped_gemm/gmm/params.h"
#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid::grouped_gemm {

using warp::kAllLanes;
using warp::kLanes;

struct RowRange {
  int begin;
  int end;

  __device__ int size() const { return end - begin; }
};

// The size of a group, which is not trusted: it is clamped to [0, most]. A group past the last is empty.
__device__ __forceinline__ int clamped_size(const GroupSizes& sizes, int group, int most) {
  int64_t size = 0;
  if (group < sizes.groups) {
    size = sizes.device == nullptr ? sizes.inline_sizes[group]
           : sizes.is_int64        ? static_cast<const int64_t*>(sizes.device)[group]
                                   : static_cast<const int32_t*>(sizes.device)[group];
  }
  return size < 0 ? 0 : size > most ? most : static_cast<int>(size);
}

// min(x + y, most), for x and y from zero up, whose sum may not fit an int.
__device__ __forceinline__ int capped_add(int x, int y, int most) {
  return min(static_cast<unsigned>(x) + y, static_cast<unsigned>(most));
}

// The rows of each lane, when the lanes' sizes are laid end to end from `first_row` and cut off at `matrix_rows`.
__device__ __forceinline__ RowRange lay_out_lanes(int size, int first_row, int matrix_rows) {
#pragma unroll
  for (int distance = 1; distance < kLanes; distance *= 2) {
    const int lower = __shfl_up_sync(kAllLanes, size, distance);
    if (warp::lane() >= distance) size = capped_add(size, lower, matrix_rows);
  }
  const int end = capped_add(first_row, size, matrix_rows);
  const int previous_end = __shfl_up_sync(kAllLanes, end, 1);
  return {warp::lane() == 0 ? first_row : previous_end, end};
}

// A warp's view of 32 consecutive groups, one for each lane. Sizes are not trusted: a negative one
// counts as zero, and the groups end at the last row of the matrix.
struct GroupWindow {
  int first_group = -kLanes;
  RowRange rows = {0, 0};

  __device__ int group() const { return first_group + warp::lane(); }
  __device__ int end_row() const { return __shfl_sync(kAllLanes, rows.end, kLanes - 1); }

  // Moves to the first or the next 32 groups; false if there are none.
  __device__ bool advance(const GroupSizes& sizes, int matrix_rows) {
    if (first_group + kLanes >= sizes.groups) return false;
    first_group += kLanes;
    rows = lay_out_lanes(clamped_size(sizes, group(), matrix_rows), end_row(), matrix_rows);
    return true;
  }
};

// Zeroes `elements` 16-bit values as thread `thread` of `threads`.
__device__ inline void fill_zero(void* data, int64_t elements, int thread, int threads) {
  for (int64_t i = thread; i < elements / 8; i += threads) static_cast<uint4*>(data)[i] = {};
}

// Zeroes the rows of c that no group owns. `columns` counts 16-bit values. Whole warps must call it.
__device__ inline void zero_unowned_rows(void* c, int rows, int64_t columns, const GroupSizes& sizes, int thread,
                                         int threads) {
  GroupWindow window;
  while (window.advance(sizes, rows)) {
  }
  const int64_t owned = window.end_row();
  fill_zero(static_cast<uint16_t*>(c) + owned * columns, (rows - owned) * columns, thread, threads);
}

__device__ inline void zero_unowned_rows(const Matrices& matrices, const GroupSizes& sizes, int thread, int threads) {
  zero_unowned_rows(matrices.c, matrices.rows, matrices.c_columns, sizes, thread, threads);
}

}  // namespace kernel_grid::grouped_gemm
