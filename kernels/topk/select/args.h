// What the planner hands a kernel, and the shared-memory layout on which the two must agree.
#pragma once

#include <cstdint>

#include "kernels/topk/select/problem.h"

namespace kernel_grid::topk::gpu {

// What a row of the grid is for.
enum class Role {
  kShort,        // many short rows
  kMedium,       // rows that fit one block's shared memory
  kLong,         // longer rows, which one block filters
  kMultipass,    // a k that shared memory cannot hold
  kSplitMedium,  // few rows, each spread over a cluster whose shared memory holds it
  kSplitLarge,   // the same with twice the threads, and a cluster of one block or more
  kSplitLong,    // long rows, filtered by a cluster of one block or more
  kSplitWide,    // the same, with one block on each SM
};

constexpr bool splits_rows(Role role) { return role >= Role::kSplitMedium; }

// Rows are read in aligned vectors of this size, and the sizes below count such vectors.
inline constexpr int kVectorBytes = 16;

inline constexpr int kMaxClusterSize = 16;

// The elements of a stash are numbered and counted in 16 bits.
inline constexpr int kMaxStashVectors = 8192 - 8;

// An upper bound on a kernel's static shared memory, which the kernel asserts. It is a multiple of 128.
constexpr int static_shared_bytes(bool clusters) { return 2560 + (clusters ? 3712 : 0); }

// Byte offsets into dynamic shared memory. The stash's vectors come first.
struct SharedLayout {
  int32_t positions = 0;
  int32_t winners = 0;
  int32_t sort_keys = 0;
  int32_t bytes = 0;
};

struct Sizes {
  SharedLayout shared;
  int32_t log_cluster_size = 0;
  int32_t capacity = 0;            // of the stash; a multiple of 8. A slice that does not fit is filtered
  int32_t log_min_slice = 0;       // a short row leaves blocks idle rather than give each less than this
  int32_t log_sample_spacing = 0;  // a filtered row has about one vector in this many sampled
  // A block asks L2 for this share of its slice in advance, within these bounds: at its start, or all along.
  int32_t log_prefetch_share = 0;
  int32_t min_prefetch = 0;
  int32_t max_prefetch = 0;
  bool keep_prefetching = false;
};

struct Args {
  Problem problem;
  Sizes sizes;
  uint64_t* sort_keys = nullptr;  // [rows, min(k, width)], for the multipass kernel
};

}  // namespace kernel_grid::topk::gpu
