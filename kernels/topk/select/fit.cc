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

void set_prefetch(const Problem& problem, const Device& device, const topk_grid::Row& row, Sizes& sizes) {
  const int64_t blocks = problem.rows << sizes.log_cluster_size;
  sizes.log_sample_spacing = problem.k > 1024 ? 5 : 6;
  if (is_ragged(problem)) {
    sizes.min_prefetch = kPrefetchDistance;
    sizes.max_prefetch = 2 * kPrefetchDistance;
    sizes.log_prefetch_share = 3;
    sizes.keep_prefetching = true;
  } else {
    // Where selecting is a large part of a row's time, a block that starts must keep memory busy for the others.
    const bool many_waves = blocks > int64_t{4} * device.sm_count * row.blocks_per_sm;
    sizes.keep_prefetching = many_waves && vectors_per_row(problem) / 8 <= problem.k;
    sizes.min_prefetch = sizes.max_prefetch = kPrefetchDistance;
  }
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

bool fit_stash(const Problem& problem, const Device& device, const topk_grid::Row& row, int limit, Sizes& sizes) {
  // When blocks compete for SMs, a short window is better left to few of them.
  const bool crowded = problem.rows << sizes.log_cluster_size > device.sm_count;
  const int vectors = vectors_per_row(problem);
  const int log_quarter_slice = std::bit_width(unsigned(vectors >> sizes.log_cluster_size)) - 3;
  const int log_crowded_slice = sizes.log_cluster_size > 1 ? std::clamp(log_quarter_slice, 10, 13) : 10;
  sizes.log_min_slice = crowded && is_ragged(problem) ? log_crowded_slice : 7;

  // A window too short for the whole cluster has slices of up to twice the least size.
  const int slice =
      std::max(ceil_div(vectors, 1 << sizes.log_cluster_size), std::min(vectors, 2 << sizes.log_min_slice));
  const int share_of_sm = device.shared_memory_per_sm / row.blocks_per_sm - kReservedSharedBytes -
                          static_shared_bytes(splits_rows(row.role));
  const int capacity = filter_capacity(problem, row, share_of_sm);
  const bool filters = slice > capacity;
  sizes.capacity = filters ? capacity : round_up(slice, 8);
  const std::optional<SharedLayout> layout = lay_out_stash(problem, sizes.capacity, filters, limit);
  if (!layout) return false;
  sizes.shared = *layout;
  if (filters) {
    set_prefetch(problem, device, row, sizes);
    // Blocks that start early take whatever room is free, and two on one SM would leave another SM idle. Asking for
    // more than half of the shared memory keeps them apart. Larger clusters need the room to fit their part of the GPU.
    if (!crowded && sizes.log_cluster_size <= 1) {
      sizes.padded_shared_bytes = std::min(device.shared_memory_per_sm / 2, limit);
    }
  } else {
    sizes.min_prefetch = sizes.max_prefetch = sizes.capacity;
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
  if (problem.page_table.entries) args.sizes.by_page_size = divider_by(problem.page_table.page_size);
  if (row.role == Role::kMultipass) return args;

  args.digest.slack = slack_for(problem);
  const int limit = device.shared_memory_per_block - static_shared_bytes(splits_rows(row.role));
  if (!holds_in_registers(row.role)) {
    return fit_stash(problem, device, row, limit, args.sizes) ? std::optional(args) : std::nullopt;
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
