#include "kernels/topk/select/fit.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::topk::gpu {
namespace {

constexpr int kWarpThreads = 32;

// The driver sets this much of an SM's shared memory aside for each block.
constexpr int kReservedSharedBytes = 1024;

// A block that asks L2 for this many vectors ahead keeps memory busy while it samples. More only crowds the cache.
constexpr int kPrefetchDistance = 2048;

// L1 gets the shared memory that blocks leave over, and it must have room for all their loads that are under way.
constexpr int kLeftToL1 = 32 * 1024;

// No member of a team gets fewer vectors than two to this power.
constexpr int kLogMinSlice = 7;
constexpr int kLogMinScheduledSlice = 10;

bool is_crowded(const Problem& problem, const Device& device, const Sizes& sizes) {
  return problem.rows << sizes.log_cluster_size > device.sm_count;
}

int value_bytes(const Problem& problem) { return problem.value_type == ValueType::kFloat32 ? 4 : 2; }

int64_t most_winners(const Problem& problem, int slack) {
  return std::min<int64_t>(int64_t{problem.k} + slack, problem.longest);
}

// Sorting a few more keys takes less time than the pass that would part them from the winners. The bin of the k-th
// element seldom holds more than this. One pass already settles bfloat16.
int slack_for(const Problem& problem) {
  return problem.order == Order::kByValue && problem.value_type != ValueType::kBFloat16
             ? 32 + std::min(problem.k, 4096) / 16
             : 0;
}

Digest digest_of(const Problem& problem) {
  const bool has_other_outputs = problem.raw_indices.data || problem.values.data || problem.columns.data;
  return {.is_ragged = is_ragged(problem),
          .maps_indices = problem.relative || problem.page_table.entries || problem.index_offset.data,
          .is_paged = problem.page_table.entries != nullptr,
          .only_int32_indices = !problem.indices.is_int64 && !has_other_outputs && problem.order != Order::kByValue};
}

Divider divider_by(uint32_t divisor) {
  const uint32_t shift = 31 + std::bit_width(divisor - 1);
  return {static_cast<uint32_t>(ceil_div(uint64_t{1} << shift, divisor)), shift};
}

// For a block that holds `vectors`, after `stash_bytes` of stash. Nothing if it needs more than `limit` bytes.
std::optional<SharedLayout> lay_out(const Problem& problem, int vectors, int64_t stash_bytes, int limit) {
  const int per_vector = kVectorBytes / value_bytes(problem);
  const int64_t winners = most_winners(problem, slack_for(problem));
  const int64_t listed = std::min<int64_t>(winners + per_vector, int64_t{vectors} * per_vector);  // with padding
  const int64_t key_bytes = problem.order == Order::kByValue ? round_up(winners, kSortRun) * sizeof(uint64_t) : 0;
  const int64_t sort_keys = std::max<int64_t>(round_up(stash_bytes + listed * sizeof(uint16_t), 16), key_bytes);
  if (sort_keys + key_bytes > limit) return std::nullopt;
  return SharedLayout{0, int32_t(stash_bytes), int32_t(sort_keys), int32_t(sort_keys + key_bytes)};
}

std::optional<SharedLayout> lay_out_stash(const Problem& problem, int capacity, bool filters, int limit) {
  if (capacity > kMaxStashVectors) return std::nullopt;
  const int positions = capacity * kVectorBytes;
  auto layout = lay_out(problem, capacity, positions + (filters ? capacity * sizeof(int32_t) : 0), limit);
  if (layout) layout->positions = positions;
  return layout;
}

// A filtering stash needs room for k vectors, a tile and both edges. More room makes it rare that it fills up, so it
// gets what is left of its share of the SM.
int filter_capacity(const Problem& problem, const topk_grid::Row& row, int share_of_sm) {
  const int k = std::min(problem.k, kMaxStashVectors), tile = row.threads * row.loads;
  const int least = round_up(k + tile + 2, 8);
  const std::optional<SharedLayout> tight = lay_out_stash(problem, least, true, share_of_sm);
  if (!tight) return least;
  const int room = least + (share_of_sm - tight->bytes) / (kVectorBytes + sizeof(int32_t)) / 8 * 8;
  return std::min({room, std::max(kCopyWholeUpTo, round_up(3 * k + tile, 8)), kMaxStashVectors});
}

// How a filtered slice is read.
void set_reading(const Problem& problem, const Device& device, const topk_grid::Row& row, Sizes& sizes) {
  // A large k needs a denser sample, or the floor's margin would overfill the stash. The sample is a share of a slice
  // but serves the whole row, so the largest clusters draw more, in case one member holds all the winners.
  const int for_large_k = is_ragged(problem) ? 5 : std::min(5, 7 - sizes.log_cluster_size);
  sizes.log_sample_spacing = problem.k > 1024 ? for_large_k : 6;

  // Where selecting is a large part of a row's time, a block that starts must keep memory busy for the others. Among
  // ragged rows, the last long ones get more of the memory system by having more requests under way.
  const bool many_waves = problem.rows << sizes.log_cluster_size > int64_t{4} * device.sm_count * row.blocks_per_sm;
  sizes.keep_prefetching = is_ragged(problem) || (many_waves && vectors_per_row(problem) / 8 <= problem.k);
  sizes.prefetch = kPrefetchDistance;
}

// Clusters on ragged rows follow a schedule, unless every block can have an SM of its own anyway.
void set_schedule(const Problem& problem, const Device& device, const topk_grid::Row& row, Args& args) {
  Sizes& sizes = args.sizes;
  const int log_size = sizes.log_cluster_size;
  const bool has_means = problem.rows <= kMaxScheduledRows && row.threads >= kMaxScheduledRows &&
                         vectors_per_row(problem) >= kScheduleBytes / kVectorBytes;
  args.digest.is_scheduled = is_ragged(problem) && log_size > 0 && is_crowded(problem, device, sizes) && has_means;
  if (!args.digest.is_scheduled) return;

  // When blocks compete for SMs, a short window is better left to few of them.
  sizes.log_min_slice = kLogMinScheduledSlice;
  // The room for large clusters suits the small ones too, since it leaves some for the short rows.
  sizes.most_full_slices = room_for_blocks(device, row.blocks_per_sm, std::max(log_size, 2));
  // Every row has one block. All further blocks have full slices, and so does at least one first block in each cluster
  // of them. One more cluster makes up for the gap between the teams and the blocks that work alone.
  const int64_t most_blocks = problem.rows + sizes.most_full_slices - (sizes.most_full_slices >> log_size);
  args.clusters = std::min(problem.rows, ceil_div(most_blocks, 1 << log_size) + 1);
}

// The kernel for whole rows writes plain int32 indices, a vector at a time.
bool fit_whole(const Problem& problem, const Digest& digest, Sizes& sizes) {
  constexpr int kLargestK = 1 << 20;  // the blocks along a row must fit the height of the grid
  const uint64_t row_starts =
      reinterpret_cast<uintptr_t>(problem.indices.data) | problem.indices.stride * sizeof(int32_t);
  const bool is_aligned = (row_starts | problem.k * sizeof(int32_t)) % kVectorBytes == 0;
  const bool is_plain = digest.only_int32_indices && !digest.is_ragged && !digest.maps_indices;
  if (!is_aligned || !is_plain || problem.k < problem.width || problem.k > kLargestK || problem.rows > INT32_MAX) {
    return false;
  }
  // Small blocks reach more SMs, and large ones start faster when there are many.
  constexpr int64_t kManyIndices = 1 << 20;
  if (problem.rows * problem.k <= kManyIndices) sizes.threads /= 2;
  return true;
}

bool fit_registers(const Problem& problem, const topk_grid::Row& row, int limit, Sizes& sizes) {
  const int vectors = ceil_div(vectors_per_row(problem), 1 << sizes.log_cluster_size);
  const int least_threads = sizes.log_cluster_size > 0 ? kMinClusterThreads : kWarpThreads;
  sizes.threads = std::max(round_up(ceil_div(vectors, row.loads), kWarpThreads), least_threads);
  if (sizes.threads > row.threads) return false;
  const std::optional<SharedLayout> layout = lay_out(problem, sizes.threads * row.loads, 0, limit);
  if (!layout) return false;
  sizes.shared = *layout;
  return true;
}

bool fit_stash(const Problem& problem, const Device& device, const topk_grid::Row& row, int limit, Args& args) {
  Sizes& sizes = args.sizes;
  sizes.log_min_slice = kLogMinSlice;
  set_schedule(problem, device, row, args);
  const bool crowded = is_crowded(problem, device, sizes);

  // A window too short for the whole cluster has slices of up to twice the least size. A schedule may not split it at
  // all.
  const int vectors = vectors_per_row(problem);
  const int even_share = std::max(ceil_div(vectors, 1 << sizes.log_cluster_size), std::min(vectors, 2 << kLogMinSlice));
  const int slice = args.digest.is_scheduled ? vectors : even_share;
  const int for_blocks = device.shared_memory_per_sm - (crowded ? kLeftToL1 : 0);
  const int share_of_sm =
      for_blocks / row.blocks_per_sm - kReservedSharedBytes - static_shared_bytes(splits_rows(row.role));
  const int capacity = filter_capacity(problem, row, share_of_sm);
  const bool filters = slice > capacity;
  sizes.capacity = filters ? capacity : round_up(slice, 8);
  const std::optional<SharedLayout> layout = lay_out_stash(problem, sizes.capacity, filters, limit);
  if (!layout) return false;
  sizes.shared = *layout;
  if (filters) {
    set_reading(problem, device, row, sizes);
    // Blocks that start early take whatever room is free, and two on one SM would leave another SM idle. Asking for
    // more than half of the shared memory keeps them apart. Larger clusters need the room to fit their part of the GPU.
    if (!crowded && sizes.log_cluster_size <= 1) {
      sizes.padded_shared_bytes = std::min(device.shared_memory_per_sm / 2, limit);
    }
  } else {
    sizes.prefetch = sizes.capacity;
  }
  return true;
}

}  // namespace

int vectors_per_row(const Problem& problem) {
  const int size = value_bytes(problem);
  const uint64_t row_starts = reinterpret_cast<uintptr_t>(problem.input) | problem.input_stride * size;
  const bool aligned = !problem.begin.data && row_starts % kVectorBytes == 0;
  return ceil_div(int64_t{problem.longest} * size + (aligned ? 0 : kVectorBytes - size), kVectorBytes);
}

std::optional<Args> fit(const Problem& problem, const Device& device, const topk_grid::Row& row, int log_cluster_size) {
  Args args = {digest_of(problem), problem, {.threads = row.threads, .log_cluster_size = log_cluster_size}};
  args.clusters = problem.rows;
  if (row.role == Role::kWhole) return fit_whole(problem, args.digest, args.sizes) ? std::optional(args) : std::nullopt;
  if (problem.page_table.entries) args.sizes.by_page_size = divider_by(problem.page_table.page_size);
  if (row.role == Role::kMultipass) return args;

  args.digest.slack = slack_for(problem);
  const int limit = device.shared_memory_per_block - static_shared_bytes(splits_rows(row.role));
  if (!holds_in_registers(row.role)) {
    return fit_stash(problem, device, row, limit, args) ? std::optional(args) : std::nullopt;
  }
  if (!fit_registers(problem, row, limit, args.sizes)) return std::nullopt;
  args.digest.prefetches = problem.k < problem.longest;
  return args;
}

size_t workspace_bytes(const Problem& problem, const topk_grid::Row& row) {
  const bool sorts_in_workspace = row.role == Role::kMultipass && problem.order == Order::kByValue;
  return sorts_in_workspace ? problem.rows * most_winners(problem, 0) * sizeof(uint64_t) : 0;
}

}  // namespace kernel_grid::topk::gpu
