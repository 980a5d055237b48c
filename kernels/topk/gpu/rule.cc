#include "kernels/topk/gpu/rule.h"

#include "kernels/topk/gpu/fit.h"

namespace deep_select::topk::gpu {
namespace {

Choice for_one_block(const Problem& problem, const Device& device, int vectors) {
  if (vectors <= 512 + 8 && problem.rows > 4 * device.sm_count) return {Role::kShort};
  return {vectors <= 2048 + 8 ? Role::kMedium : Role::kLong};
}

}  // namespace

// Clusters of 16 need a whole GPC of 16 SMs, which a cut-down card or a partition of one may lack.
int max_log_cluster_size(const Device& device) { return device.sm_count >= 128 ? 4 : 3; }

std::array<Choice, 4> preferences(const Problem& problem, const Device& device) {
  const int vectors = vectors_per_row(problem);
  const Choice one_block = for_one_block(problem, device, vectors);
  int log_size = 0;
  while (log_size < max_log_cluster_size(device) && problem.rows << (log_size + 1) <= device.sm_count &&
         vectors >> (log_size + 1) >= 256 && vectors >= 1024) {
    ++log_size;
  }
  Choice first = one_block;
  if (log_size > 0) first = {vectors >> log_size <= 1024 + 8 ? Role::kSplitMedium : Role::kSplitLong, log_size};
  return {first, one_block, {Role::kLong}, {Role::kMultipass}};
}

}  // namespace deep_select::topk::gpu
