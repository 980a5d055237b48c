// Sizes a kernel's stash and prefetches for one problem.
#pragma once

#include <cstddef>
#include <optional>

#include "kernels/runtime/host/device.h"
#include "kernels/topk/select/args.h"
#include "kernels/topk/select/topk_grid.h"

namespace kernel_grid::topk::gpu {

// Up to this many vectors, copying a slice whole is faster than sampling and filtering it.
inline constexpr int kCopyWholeUpTo = 4096 + 8;

inline bool is_ragged(const Problem& problem) { return problem.begin.data || problem.end.data; }

// How many blocks run at once. A cluster must lie within one part of the GPU, so clusters of four or more leave about
// an eighth of the SMs over.
inline int room_for_blocks(const Device& device, int blocks_per_sm, int log_cluster_size) {
  const int all = device.sm_count * blocks_per_sm;
  return log_cluster_size <= 1 ? all : all * 7 / 8;
}

// The most vectors that a row's window can touch.
int vectors_per_row(const Problem& problem);

// Nothing if shared memory cannot hold what this row of the grid needs.
std::optional<Args> fit(const Problem& problem, const Device& device, const topk_grid::Row& row, int log_cluster_size);

size_t workspace_bytes(const Problem& problem, const topk_grid::Row& row);

}  // namespace kernel_grid::topk::gpu
