// What the planner hands a kernel, and the layouts on which the two must agree.
#pragma once

#include <cstdint>

#include "kernels/topk/select/problem.h"

namespace kernel_grid::topk::gpu {

// What a row of the grid is for.
enum class Role {
  kWhole,           // rows of at most k elements, whose indices need no reading
  kRegisters,       // rows that fit the registers of one block
  kLong,            // longer rows, which one block filters
  kMultipass,       // a k that shared memory cannot hold
  kSplitRegisters,  // few rows, each spread over a cluster whose registers hold it
  kSplitLong,       // long rows, filtered by a cluster of one block or more
};

constexpr bool splits_rows(Role role) { return role >= Role::kSplitRegisters; }
constexpr bool holds_in_registers(Role role) { return role == Role::kRegisters || role == Role::kSplitRegisters; }

// Rows are read in aligned vectors of this size, and the sizes below count such vectors.
inline constexpr int kVectorBytes = 16;

inline constexpr int kMaxClusterSize = 16;

// A block that shares its row with others searches the histogram with eight warps.
inline constexpr int kMinClusterThreads = 256;

// The elements of a stash are numbered and counted in 16 bits.
inline constexpr int kMaxStashVectors = 8192 - 8;

// The schedule of ragged rows has a thread for each row, and borrows this much of the stash's shared memory.
inline constexpr int kMaxScheduledRows = 512;
inline constexpr int kScheduleBytes = 512;

// The sort begins with runs of this many keys, and its buffers hold whole runs.
inline constexpr int kSortRun = 32;

// An upper bound on a kernel's static shared memory, which the kernel asserts. It is a multiple of 128.
constexpr int static_shared_bytes(bool clusters) { return 3584 + (clusters ? 3200 : 0); }

// Byte offsets into dynamic shared memory. The stash's vectors come first, if there is a stash. The sort's second
// buffer also starts at 0, since nothing before `sort_keys` is needed by then.
struct SharedLayout {
  int32_t positions = 0;
  int32_t winners = 0;
  int32_t sort_keys = 0;
  int32_t bytes = 0;
};

// Divides numbers under 2^31 by a fixed divisor: the quotient is number * multiplier >> shift.
struct Divider {
  uint32_t multiplier = 0;
  uint32_t shift = 0;
};

// The facts by which every block chooses its way. They come first in Args, so that they share a line of the constant
// cache with the first fields of the Problem.
struct Digest {
  bool is_ragged = false;     // there is a `begin` or an `end`
  bool is_scheduled = false;  // the stash kernel shares its blocks among the rows by their lengths
  bool maps_indices = false;  // they are relative, or there is a page table or an offset
  bool is_paged = false;
  bool only_int32_indices = false;  // there is no other output, and nothing is sorted by value
  bool prefetches = false;          // the register kernel asks L2 for its row before earlier kernels have ended
  int16_t slack = 0;                // a call that sorts by value may sort this many elements beyond the k that it keeps
};

struct Sizes {
  SharedLayout shared;
  int32_t padded_shared_bytes = 0;  // the launch asks for at least this much, whatever the layout needs
  int32_t threads = 0;
  int32_t log_cluster_size = 0;
  Divider by_page_size;

  // The rest is for the stash kernel.
  int32_t capacity = 0;            // of the stash; a multiple of 8. A slice that does not fit is filtered
  int32_t log_min_slice = 0;       // a short row leaves blocks idle rather than give each less than this
  int32_t log_sample_spacing = 0;  // a filtered row has about one vector in this many sampled
  int32_t most_full_slices = 0;    // a schedule splits rows into at most this many slices of full size
  int32_t prefetch = 0;            // a block asks L2 for this much of its slice in advance
  bool keep_prefetching = false;   // it does so all along, and not only at its start
};

struct Args {
  Digest digest;
  Problem problem;
  Sizes sizes;
  int64_t clusters = 0;           // in the launch: one for each row, unless it is scheduled
  uint64_t* sort_keys = nullptr;  // [rows, min(k, longest)], for the multipass kernel
};

}  // namespace kernel_grid::topk::gpu
