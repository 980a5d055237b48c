// How the stash kernel divides a window among the blocks of a cluster. The planner's tests use it too.
#pragma once

#include <bit>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::topk::gpu {

// The vectors of a window that one block works on.
struct Slice {
  int blocks;  // that have a slice
  int stride;  // the size of the largest slice
  int first;
  int end;

  // A short window is split fewer ways than the cluster allows. Powers of two keep divisions off the critical path.
  KERNEL_GRID_HOST_DEVICE Slice(int window_size, int block, int log_cluster_size, int log_min_size) {
    const int log_most_blocks = floor_log2(window_size >> log_min_size | 1);
    const int log_blocks = log_most_blocks < log_cluster_size ? log_most_blocks : log_cluster_size;
    blocks = 1 << log_blocks;
    stride = (window_size + blocks - 1) >> log_blocks;
    first = block * stride;
    end = first + stride < window_size ? first + stride : window_size;
  }

 private:
  static KERNEL_GRID_HOST_DEVICE int floor_log2(int positive) {
#ifdef __CUDA_ARCH__
    return 31 - __clz(positive);
#else
    return std::bit_width(unsigned(positive)) - 1;
#endif
  }
};

}  // namespace kernel_grid::topk::gpu
