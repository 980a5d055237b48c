#include "kernels/topk/select/rule.h"

#include <algorithm>
#include <bit>

#include "kernels/topk/select/fit.h"

namespace kernel_grid::topk::gpu {
namespace {

// Sizes count 16-byte vectors. The slack lets an unaligned row take the same course as an aligned one.
bool at_most(int vectors, int limit) { return vectors <= limit + 8; }

// Few rows want many threads each, for latency. Many rows want small blocks, so that an SM overlaps more of them.
Role for_one_block(const Problem& problem, int vectors, int sms) {
  if (at_most(vectors, 128)) return Role::kShort;
  if (problem.rows <= 2 * sms) return at_most(vectors, 1024) ? Role::kMedium : Role::kLong;
  if (at_most(vectors, problem.rows <= 8 * sms ? 512 : 1024)) return Role::kShort;
  return at_most(vectors, 2048) ? Role::kMedium : Role::kLong;
}

// Rows are split while that puts idle SMs to work, and leaves each block enough to pay for the exchanges.
int log_cluster_size(const Problem& problem, const Device& device, int vectors) {
  const auto pays = [&](int log_size) {
    const int64_t blocks = problem.rows << log_size;
    const int slice = vectors >> log_size;
    if (blocks <= device.sm_count) return slice >= (log_size < 4 ? 256 : 512) && vectors >= 1024;
    if (!is_ragged(problem)) return 2 * blocks <= 3 * device.sm_count && slice >= 2048;
    // The longest row sets the time, and the blocks that a short row does not need exit at once.
    return blocks <= 2 * device.sm_count ? slice >= 2048 : blocks <= 8 * device.sm_count && slice >= 32 * blocks;
  };
  int log_size = 0;
  while (log_size < max_log_cluster_size(device) && pays(log_size + 1)) ++log_size;
  return log_size;
}

}  // namespace

int max_log_cluster_size(const Device& device) {
  return std::bit_width(unsigned(std::min(device.max_cluster_size, kMaxClusterSize))) - 1;
}

std::array<Choice, 4> preferences(const Problem& problem, const Device& device) {
  const int vectors = vectors_per_row(problem), log_size = log_cluster_size(problem, device, vectors);
  const int slice = vectors >> log_size;
  const Choice one_block = {for_one_block(problem, vectors, device.sm_count)};
  Choice first = one_block;
  if (log_size <= 1 && problem.rows << log_size <= device.sm_count && !at_most(slice, 4096)) {
    first = {Role::kSplitWide, log_size};
  } else if (log_size > 0 || !at_most(slice, 4096)) {
    first = {at_most(slice, 1024) ? Role::kSplitMedium : Role::kSplitLong, log_size};
  }
  // Where latency counts and the slice is copied whole, a kernel without the filter's code is quicker.
  const bool filters = first.role == Role::kLong || first.role == Role::kSplitLong;
  if (filters && at_most(slice, 4096) && problem.rows <= 2 * device.sm_count && !is_ragged(problem)) {
    first.role = Role::kSplitLarge;
  }
  return {first, one_block, {Role::kLong}, {Role::kMultipass}};
}

}  // namespace kernel_grid::topk::gpu
