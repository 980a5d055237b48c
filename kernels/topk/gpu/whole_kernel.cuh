// Top-k of rows that have at most k elements each, when only their plain int32 indices are wanted. Those do not depend
// on the input, so the time is that of a launch. It counts that this kernel is short, and that its arguments fit one
// line of the constant cache.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/dependent_launch.cuh"

namespace kernel_grid::topk::gpu {

struct WholeRows {
  uint4* indices;
  int64_t stride;  // in vectors
  uint32_t rows;
  uint32_t vectors;  // in a row of `indices`
  uint32_t length;   // of a row of the input
  uint32_t fill;
};

// A thread writes one vector. The x of the block and the y of the grid run along a row, and the other two across rows.
template <class Config>
__global__ void __launch_bounds__(Config::threads) topk_whole_kernel(const WholeRows whole) {
  const uint32_t row = blockIdx.x * blockDim.y + threadIdx.y, vector = blockIdx.y * blockDim.x + threadIdx.x;
  const auto index = [&](uint32_t i) { return 4 * vector + i < whole.length ? 4 * vector + i : whole.fill; };
  const uint4 indices = {index(0), index(1), index(2), index(3)};
  uint4* const to = whole.indices + row * whole.stride + vector;
  wait_and_admit_next_kernel();
  if (row < whole.rows && vector < whole.vectors) *to = indices;
}

}  // namespace kernel_grid::topk::gpu
