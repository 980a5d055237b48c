#include "kernels/sampling/sample/plan.h"

#include <algorithm>
#include <bit>

namespace kernel_grid::sampling {
namespace {

constexpr int kFirstCapabilityWithClusters = 90;

// With fewer tiles than this for each block, the exchanges of a team cost more than its extra blocks save.
constexpr uint32_t kMinTilesPerBlock = 4;

// A cluster must lie within one group of SMs. Clusters of this size or more fill at most half of the SMs evenly, and
// beyond that some of their blocks share an SM. Only blocks with many tiles make up for that.
constexpr uint32_t kLargeTeam = 8;
constexpr uint32_t kMinTilesPerCrowdedBlock = 24;

// A batch of up to this many bytes is asked for at once, since its time is that of a few trips to memory. In a larger
// one, early requests for later tiles only delay the first.
constexpr int64_t kMaxPrefetchedBytes = 10 << 20;

// Rows are split while each block still gets an SM to itself.
bool pays(uint32_t team_size, int64_t rows, uint32_t tiles, const Device& gpu) {
  const int64_t blocks = rows * team_size;
  const bool is_crowded = team_size >= kLargeTeam && blocks > gpu.sm_count / 2;
  return blocks <= gpu.sm_count && tiles >= team_size * (is_crowded ? kMinTilesPerCrowdedBlock : kMinTilesPerBlock);
}

// The duty of a row's only team.
Duty whole_duty(const Problem& problem) {
  Duty duty = {.top_count = problem.top_count, .draws = problem.tokens != nullptr};
  // A joint top-p may end the list before k keys, and a greedy row needs no list at all.
  if (!problem.joint) duty.least_k_with_top_tokens = std::max(problem.top_count, 2u);
  return duty;
}

}  // namespace

Split plan(const Problem& problem, DType dtype, const Device& gpu, int code_capability) {
  const uint32_t tiles = ceil_div(problem.width, kTileBytes / size_of(dtype));
  Split split;
  split.strips = std::min<uint32_t>(tiles, kMaxStrips);
  split.token_bits = std::bit_width(problem.width);

  const uint32_t most =
      code_capability < kFirstCapabilityWithClusters ? 1 : std::min(gpu.max_cluster_size, kMaxTeamSize);
  while (2 * split.team_size <= most && pays(2 * split.team_size, problem.rows, tiles, gpu)) split.team_size *= 2;

  split.prefetches_all = problem.rows * tiles <= kMaxPrefetchedBytes / kTileBytes;
  split.has_second_team = problem.top_count > 0 && 2 * problem.rows * split.team_size <= gpu.sm_count / 2;
  split.duties[0] = split.has_second_team ? Duty{.draws = true} : whole_duty(problem);
  split.duties[1] = {.top_count = problem.top_count};
  return split;
}

}  // namespace kernel_grid::sampling
