#include "kernels/sampling/sample/plan.h"

#include <algorithm>
#include <bit>

namespace kernel_grid::sampling {
namespace {

constexpr int kFirstCapabilityWithClusters = 90;

// With fewer strips than this for each block, the exchanges of a team cost more than its extra blocks save.
constexpr uint32_t kMinStripsPerBlock = 4;

// Rows are split while each block still gets an SM to itself.
bool pays(uint32_t team_size, int64_t rows, const Split& split, const Device& gpu) {
  // A cluster must lie within one group of SMs, and some groups are too small for the largest clusters. Their blocks
  // then share SMs, which only long rows make up for.
  const int sms = team_size == kMaxTeamSize && split.tiles_per_strip == 1 ? gpu.sm_count / 2 : gpu.sm_count;
  return rows * team_size <= sms && split.strips >= team_size * kMinStripsPerBlock;
}

}  // namespace

Split plan(int64_t rows, uint32_t width, DType dtype, const Device& gpu, int code_capability) {
  const uint32_t tiles = ceil_div(width, kTileBytes / size_of(dtype));
  Split split;
  split.tiles_per_strip = ceil_div(tiles, kMaxStrips);
  split.strips = ceil_div(tiles, split.tiles_per_strip);
  split.token_bits = std::bit_width(width);

  const uint32_t most =
      code_capability < kFirstCapabilityWithClusters ? 1 : std::min(gpu.max_cluster_size, kMaxTeamSize);
  while (2 * split.team_size <= most && pays(2 * split.team_size, rows, split, gpu)) split.team_size *= 2;
  return split;
}

}  // namespace kernel_grid::sampling
