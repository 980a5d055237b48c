#include "kernels/topk/select/rule.h"

#include <algorithm>
#include <bit>

#include "kernels/runtime/device/host_device.h"
#include "kernels/topk/select/fit.h"

namespace kernel_grid::topk::gpu {
namespace {

// All sizes here count 16-byte vectors, and were found by timing every variant on an H100.

// Few vectors a thread are quickest while an SM has few in all, as its warps then seldom wait for one another. With
// more, fewer threads win, because each warp has a fixed cost. These are the most that an SM may have.
constexpr int kOneEachUpTo = 256;
constexpr int kTwoEachUpTo = 1024;

// Past this size, a slice is better copied to shared memory, where its block can count it while it arrives.
constexpr int kRegistersUpTo = 2048;

// The same for a block that has an SM to itself, and so can have more threads.
constexpr int kRegistersAloneUpTo = 3584;

// The exchanges in a cluster take as long as a block needs for this many vectors, so such a row stays in one block.
constexpr int kOneBlockUpTo = 1536;

// A member of a cluster must have this much to do. The largest clusters are slower to start, so they need more.
constexpr int kLeastSlice = 192;
constexpr int kLeastSliceOfLargest = 768;

// From this size on, reading a slice takes longer than selecting from it.
constexpr int kLongSlice = 7168;

// The margin lets an unaligned row take the same course as an aligned one.
bool at_most(int64_t vectors, int64_t limit) { return vectors <= limit + 8; }

// Every row divided among a cluster of one size.
struct Split {
  const Problem& problem;
  const Device& device;
  int vectors;  // of a row
  int log_size;

  int slice() const { return ceil_div(vectors, 1 << log_size); }
  int64_t blocks() const { return problem.rows << log_size; }
  bool is_largest() const { return 1 << log_size == kMaxClusterSize; }
  bool runs_at_once(int blocks_per_sm) const { return blocks() <= room_for_blocks(device, blocks_per_sm, log_size); }
};

// Among ragged rows the longest sets the time, and the schedule splits only those that need it. But a cluster waits for
// room for all its blocks, and wastes some. So the more blocks there could be, the longer a row must be.
bool pays_for_ragged_rows(const Split& split) {
  constexpr int kVectorsForEachBlock = 24;
  const int64_t blocks_per_sm = ceil_div(split.blocks(), split.device.sm_count);
  if (split.problem.rows > kMaxScheduledRows || split.slice() < kRegistersUpTo) return false;
  if (blocks_per_sm <= 2) return true;
  if (split.is_largest()) return blocks_per_sm <= 3;
  return blocks_per_sm <= 4 ? split.vectors >= 2 * kLongSlice : split.slice() >= kVectorsForEachBlock * split.blocks();
}

bool pays_for_equal_rows(const Split& split) {
  // A second block on an SM is worth it for a long slice, and for a row that only then fits the registers.
  const int slice = split.slice();
  const bool fits_only_now = at_most(slice, kRegistersUpTo) && !at_most(2 * slice, kRegistersAloneUpTo);
  if (split.runs_at_once(2)) return slice >= kLongSlice || (fits_only_now && split.log_size > 1);

  // A last wave of few blocks cannot keep memory busy. With half the slice, it has twice as many and ends sooner.
  const int64_t rows = split.problem.rows, wave = room_for_blocks(split.device, 2, 0);
  const bool has_thin_wave = rows > wave && rows < 3 * wave && rows % wave > 0 && rows % wave <= wave / 4;
  return split.log_size == 1 && has_thin_wave && slice >= 2 * kLongSlice;
}

// Whether this split is better than that among half as many blocks.
bool pays(const Split& split) {
  if (!split.runs_at_once(1))
    return is_ragged(split.problem) ? pays_for_ragged_rows(split) : pays_for_equal_rows(split);
  return split.slice() >= (split.is_largest() ? kLeastSliceOfLargest : kLeastSlice) &&
         !at_most(split.vectors, kOneBlockUpTo);
}

Split best_split(const Problem& problem, const Device& device, int vectors) {
  const int most = problem.k >= problem.longest ? 0 : max_log_cluster_size(device);
  int log_size = 0;
  while (log_size < most && pays({problem, device, vectors, log_size + 1})) ++log_size;
  return {problem, device, vectors, log_size};
}

Choice in_one_block(const Problem& problem, const Device& device, int vectors) {
  // A row that wins whole is not read, so what else its SM holds matters little.
  const int64_t rows_on_each_sm = problem.k >= problem.longest ? 1 : ceil_div(problem.rows, device.sm_count);
  const int64_t on_each_sm = vectors * rows_on_each_sm;
  // Where many elements win, more of the time goes to work on single elements, and so more threads pay.
  const bool many_win = problem.k > problem.longest / 3 && problem.rows <= device.sm_count;
  if (at_most(on_each_sm, many_win ? 2 * kOneEachUpTo : kOneEachUpTo)) return {Role::kRegisters, 0, 1};
  return {Role::kRegisters, 0, at_most(on_each_sm, kTwoEachUpTo) ? 2 : 4};
}

Choice first_choice(const Problem& problem, const Device& device, int vectors) {
  const Split split = best_split(problem, device, vectors);
  const int log_size = split.log_size, slice = split.slice();
  if (log_size == 0 && slice <= kRegistersUpTo) return in_one_block(problem, device, vectors);
  const bool fits_registers = split.runs_at_once(1)
                                  ? at_most(slice, kRegistersAloneUpTo)
                                  : log_size > 0 && split.runs_at_once(2) && at_most(slice, kRegistersUpTo);
  // A block of a cluster has kMinClusterThreads or more, so with four vectors each it could be half idle.
  if (fits_registers) return {Role::kSplitRegisters, log_size, at_most(slice, 2 * kMinClusterThreads) ? 1 : 4};
  // A row that one block copies whole gains nothing from a cluster's code, or from the filter's deeper loads.
  return {log_size == 0 && slice <= kCopyWholeUpTo ? Role::kLong : Role::kSplitLong, log_size};
}

}  // namespace

int max_log_cluster_size(const Device& device) {
  return std::bit_width(unsigned(std::min(device.max_cluster_size, kMaxClusterSize))) - 1;
}

std::array<Choice, 5> preferences(const Problem& problem, const Device& device) {
  const int vectors = vectors_per_row(problem);
  // The first fits only calls that need no reading. The third serves GPUs without clusters. It does not fit a long
  // row, which then goes to the fourth.
  return {Choice{Role::kWhole},
          first_choice(problem, device, vectors),
          in_one_block(problem, device, vectors),
          {Role::kLong},
          {Role::kMultipass}};
}

}  // namespace kernel_grid::topk::gpu
