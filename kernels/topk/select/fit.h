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

// The most vectors that a row's window can touch.
int vectors_per_row(const Problem& problem);

// Nothing if shared memory cannot hold what this row of the grid needs.
std::optional<Args> fit(const Problem& problem, const Device& device, const topk_grid::Row& row, int log_cluster_size);

size_t workspace_bytes(const Problem& problem, const topk_grid::Row& row);

}  // namespace kernel_grid::topk::gpu
