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
constexpr int kRegistersAloneUpTo = 3072;

// The exchanges in a cluster take as long as a block needs for this many vectors, so such a row stays in one block.
constexpr int kOneBlockUpTo = 1024;

// From this size on, reading a slice takes longer than selecting from it.
constexpr int kLongSlice = 8192;

// The margin lets an unaligned row take the same course as an aligned one.
bool at_most(int64_t vectors, int64_t limit) { return vectors <= limit + 8; }

// A cluster must lie within one part of the GPU, so clusters of four or more leave about an eighth of the SMs over.
bool each_has_an_sm(const Problem& problem, const Device& device, int log_size) {
  return problem.rows << log_size <= (log_size <= 1 ? device.sm_count : device.sm_count * 7 / 8);
}

// Rows are split while that puts idle SMs to work, and leaves each block enough to pay for the exchanges.
int log_cluster_size(const Problem& problem, const Device& device, int vectors) {
  const auto pays = [&](int log_size) {
    const int64_t blocks = problem.rows << log_size;
    const int slice = vectors >> log_size;
    // The largest clusters are slower to start, so they need more to do.
    const int least = (1 << log_size == kMaxClusterSize ? 3 : 1) * kMinClusterThreads;
    if (each_has_an_sm(problem, device, log_size)) return slice >= least && !at_most(vectors, kOneBlockUpTo);
    if (!is_ragged(problem)) {
      return 2 * blocks <= 3 * device.sm_count && slice >= (log_size == 1 ? kRegistersUpTo : kLongSlice);
    }
    // The longest row sets the time, and the blocks that a short row does not need exit at once. The more blocks there
    // are, the more those exits cost, and the longer a slice must be to make up for them.
    return blocks <= 2 * device.sm_count ? slice >= kRegistersUpTo
                                         : blocks <= 8 * device.sm_count && slice >= 32 * blocks;
  };
  int log_size = 0;
  while (log_size < max_log_cluster_size(device) && pays(log_size + 1)) ++log_size;
  return log_size;
}

Choice in_one_block(const Problem& problem, const Device& device, int vectors) {
  // A row that wins whole is not read, so what else its SM holds matters little.
  const int64_t on_each_sm = vectors * (problem.k >= problem.longest ? 1 : ceil_div(problem.rows, device.sm_count));
  return {Role::kRegisters, 0, at_most(on_each_sm, kOneEachUpTo) ? 1 : at_most(on_each_sm, kTwoEachUpTo) ? 2 : 4};
}

Choice first_choice(const Problem& problem, const Device& device, int vectors) {
  const int log_size = problem.k >= problem.longest ? 0 : log_cluster_size(problem, device, vectors);
  const int slice = ceil_div(vectors, 1 << log_size);
  if (log_size == 0 && slice <= kRegistersUpTo) return in_one_block(problem, device, vectors);
  const bool is_alone = each_has_an_sm(problem, device, log_size);
  if ((is_alone || log_size > 0) && at_most(slice, is_alone ? kRegistersAloneUpTo : kRegistersUpTo)) {
    // A block of a cluster has kMinClusterThreads or more, so with four vectors each it would be half idle.
    return {Role::kSplitRegisters, log_size, at_most(slice, 2 * kMinClusterThreads) ? 1 : 4};
  }
  // A row that one block copies whole gains nothing from a cluster's code, or from the filter's deeper loads.
  return {log_size == 0 && slice <= kCopyWholeUpTo ? Role::kLong : Role::kSplitLong, log_size};
}

}  // namespace

int max_log_cluster_size(const Device& device) {
  return std::bit_width(unsigned(std::min(device.max_cluster_size, kMaxClusterSize))) - 1;
}

std::array<Choice, 4> preferences(const Problem& problem, const Device& device) {
  const int vectors = vectors_per_row(problem);
  // The second choice serves GPUs without clusters. It does not fit a long row, which then goes to the third.
  return {first_choice(problem, device, vectors),
          in_one_block(problem, device, vectors),
          {Role::kLong},
          {Role::kMultipass}};
}

}  // namespace kernel_grid::topk::gpu
