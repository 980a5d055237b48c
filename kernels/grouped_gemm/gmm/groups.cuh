#pragma once

#include <cub/warp/warp_scan.cuh>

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

// The inclusive scan of `value` across a warp.
template <class T, class Operator>
__device__ T scan_lanes(T value, Operator op) {
  typename cub::WarpScan<T>::TempStorage unused;  // a whole warp scans by shuffles alone
  cub::WarpScan<T>(unused).InclusiveScan(value, value, op);
  return value;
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

    int64_t size = 0;
    if (group() < sizes.groups) {
      size = sizes.device == nullptr ? sizes.inline_sizes[group()]
             : sizes.is_int64        ? static_cast<const int64_t*>(sizes.device)[group()]
                                     : static_cast<const int32_t*>(sizes.device)[group()];
    }
    const int first_row = end_row();
    const uint32_t room = matrix_rows - first_row;
    const uint32_t clamped = size < 0 ? 0 : size > room ? room : static_cast<uint32_t>(size);
    rows.end = first_row + scan_lanes(clamped, [room](uint32_t x, uint32_t y) { return min(x + y, room); });
    const int previous_end = __shfl_up_sync(kAllLanes, rows.end, 1);
    rows.begin = group() == first_group ? first_row : previous_end;
    return true;
  }
};

// Zeroes `elements` 16-bit values as thread `thread` of `threads`.
__device__ inline void fill_zero(void* data, int64_t elements, int thread, int threads) {
  for (int64_t i = thread; i < elements / 8; i += threads) static_cast<uint4*>(data)[i] = {};
}

// Zeroes the rows of c that no group owns. Whole warps must call it.
__device__ inline void zero_unowned_rows(const Matrices& matrices, const GroupSizes& sizes, int thread, int threads) {
  GroupWindow window;
  while (window.advance(sizes, matrices.rows)) {
  }
  const int64_t owned = window.end_row();
  fill_zero(static_cast<uint16_t*>(matrices.c) + owned * matrices.c_columns,
            (matrices.rows - owned) * matrices.c_columns, thread, threads);
}

}  // namespace kernel_grid::grouped_gemm
