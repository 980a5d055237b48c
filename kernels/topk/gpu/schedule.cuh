// Shares the blocks of a launch among rows whose lengths only the GPU knows.
//
// Every block reads all the lengths and works out the same schedule, so the blocks need not talk. A row's level is the
// logarithm of its length in vectors, rounded up. Rows above some level are split into slices of that level, and it is
// the lowest at which the GPU can run all such slices at once. The rows then take their blocks in order of falling
// level. So the longest rows start first, and since a team's size is a power of two, no team straddles two clusters.
#pragma once

#include <cstdint>

#include "kernels/runtime/device/warp.cuh"
#include "kernels/topk/gpu/window.cuh"

namespace kernel_grid::topk::gpu {

// What the schedule gives a block to do.
struct alignas(8) Job {
  static constexpr int kNoRow = -1;

  int row;
  int log_blocks;  // of the row's team
};

namespace schedule_detail {

// Lane l looks after level 31 - l, so that sums over the lanes run from the longest rows to the shortest.
inline constexpr int kLevels = warp::kLanes;
__device__ __forceinline__ int lane_of(int level) { return kLevels - 1 - level; }

// A thread looks after one row. For each level, one load reads how many rows of it each warp has.
inline constexpr int kWarps = kMaxScheduledRows / warp::kLanes;
using Census = uint8_t[kLevels][kWarps];
static_assert(kWarps == sizeof(uint4) && sizeof(Census) <= kScheduleBytes);

// The rows of this lane's level in the first `warps` warps.
__device__ __forceinline__ uint32_t rows_in(uint4 counts, int warps) {
  uint32_t sum = 0;
#pragma unroll
  for (const uint32_t four : {counts.x, counts.y, counts.z, counts.w}) {
    sum = __dp4a(four, __funnelshift_lc(0x01010101u, 0, 8 * max(warps, 0)), sum);
    warps -= 4;
  }
  return sum;
}

// Each lane counts the full-sized slices that there would be if its own level were that of a slice.
__device__ __forceinline__ int lane_of_slices(uint32_t rows, const Sizes& sizes) {
  const uint32_t as_long = warp::inclusive_sum(rows);
  uint32_t slices = as_long;
#pragma unroll
  for (int split = 1; 1 << split <= kMaxClusterSize; ++split) {
    const uint32_t longer = __shfl_up_sync(warp::kAllLanes, as_long, split);
    if (split <= sizes.log_cluster_size && split <= warp::lane()) slices += longer << (split - 1);
  }
  const bool fits = slices <= sizes.most_full_slices && warp::lane() < lane_of(sizes.log_min_slice);
  return __popc(__ballot_sync(warp::kAllLanes, fits)) - 1;
}

}  // namespace schedule_detail

// The whole block calls this, once earlier kernels have ended. It uses kScheduleBytes of `scratch`, and leaves its
// result in `job`. Both are in shared memory.
template <ValueFormat F>
__device__ __forceinline__ void schedule(const Args& args, char* scratch, Job& job) {
  using namespace schedule_detail;
  const Problem& problem = args.problem;
  const int row = threadIdx.x, warp = warp::index(), log_cluster_size = args.sizes.log_cluster_size;
  const bool has_row = row < int(problem.rows), warp_has_rows = warp * warp::kLanes < int(problem.rows);

  // A row of at most k elements is not read, so it counts as one of the shortest. Level 0 is for threads with no row.
  const int length = has_row ? Bounds(problem, row).length : 0;
  const int level = !has_row ? 0 : length <= problem.k ? 1 : 32 - __clz(uint32_t(length - 1) / F::kPerVector | 1);
  Census& census = *reinterpret_cast<Census*>(scratch);
  if (warp < kWarps) census[warp::lane()][warp] = 0;
  if (threadIdx.x == 0) job.row = Job::kNoRow;
  __syncwarp();
  const uint32_t alike = __match_any_sync(warp::kAllLanes, level);
  const int alike_before = warp::count_below(alike);
  if (has_row && alike_before == 0) census[lane_of(level)][warp] = __popc(alike);
  __syncthreads();

  if (warp_has_rows) {
    const uint4 counts = reinterpret_cast<const uint4*>(census)[warp::lane()];
    const uint32_t rows = rows_in(counts, kWarps);
    const int slice_lane = lane_of_slices(rows, args.sizes);
    const auto log_blocks_at = [&](int lane) { return min(max(slice_lane - lane, 0), log_cluster_size); };

    // Blocks that work alone begin in a new cluster, since they take no part in its barrier.
    const int log_blocks = log_blocks_at(warp::lane());
    const uint32_t in_teams = warp::sum(log_blocks > 0 ? rows << log_blocks : 0);
    const uint32_t gap = log_blocks > 0 ? 0 : -in_teams & ((1 << log_cluster_size) - 1);
    const uint32_t first_of_level = warp::inclusive_sum(rows << log_blocks) - (rows << log_blocks) + gap;
    const uint32_t first_of_warp = first_of_level + (rows_in(counts, warp) << log_blocks);

    const Job mine = {row, log_blocks_at(lane_of(level))};
    const uint32_t first = warp::broadcast(first_of_warp, lane_of(level)) + (alike_before << mine.log_blocks);
    const uint32_t block = (blockIdx.y << log_cluster_size) + blockIdx.x;
    if (has_row && (block - first) >> mine.log_blocks == 0) job = mine;
  }
  __syncthreads();
}

}  // namespace kernel_grid::topk::gpu
