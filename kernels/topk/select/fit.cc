#include "kernels/topk/select/fit.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid::topk::gpu {
namespace {

// The driver sets this much of an SM's shared memory aside for each block.
constexpr int kReservedSharedBytes = 1024;

// Up to this size, copying a slice whole is faster than sampling and filtering it.
constexpr int kCopyWholeUpTo = 4096 + 8;

int value_bytes(const Problem& problem) { return problem.value_type == ValueType::kFloat32 ? 4 : 2; }

int64_t most_winners(const Problem& problem) { return std::min(problem.k, problem.width); }

// Nothing if the layout needs more than `limit` bytes.
std::optional<SharedLayout> lay_out(const Problem& problem, int capacity, bool filters, int limit) {
  const int per_vector = kVectorBytes / value_bytes(problem);
  const int64_t positions = int64_t{capacity} * kVectorBytes;
  const int64_t winners = positions + (filters ? capacity * sizeof(int32_t) : 0);
  const int64_t listed = std::min<int64_t>(most_winners(problem) + per_vector, capacity * per_vector);  // with padding
  const int64_t sort_keys = round_up(winners + listed * sizeof(uint16_t), 16);
  const int64_t bytes = sort_keys + (problem.order == Order::kByValue ? most_winners(problem) * sizeof(uint64_t) : 0);
  if (capacity > kMaxStashVectors || bytes > limit) return std::nullopt;
  return SharedLayout{int32_t(positions), int32_t(winners), int32_t(sort_keys), int32_t(bytes)};
}

// A filtering stash needs room for k vectors, a tile and both edges. More room makes it rare that it fills up, so it
// gets what is left of its share of the SM.
int filter_capacity(const Problem& problem, const topk_grid::Row& row, int share_of_sm) {
  const int k = std::min(problem.k, kMaxStashVectors), tile = row.threads * row.loads;
  const int least = round_up(k + tile + 2, 8);
  const std::optional<SharedLayout> tight = lay_out(problem, least, true, share_of_sm);
  if (!tight) return least;
  const int room = least + (share_of_sm - tight->bytes) / (kVectorBytes + sizeof(int32_t)) / 8 * 8;
  return std::min({room, std::max(kCopyWholeUpTo, round_up(3 * k + tile, 8)), kMaxStashVectors});
}

void set_prefetch(const Problem& problem, const Device& device, const topk_grid::Row& row, Sizes& sizes) {
  const int64_t blocks = problem.rows << sizes.log_cluster_size;
  sizes.log_sample_spacing = problem.k > 1024 ? 5 : 6;
  if (is_ragged(problem)) {
    sizes.min_prefetch = 4096;
    sizes.max_prefetch = 16384;
    sizes.log_prefetch_share = 2;
    sizes.keep_prefetching = true;
  } else {
    // Where selecting is a large part of a row's time, a block that starts must keep memory busy for the others.
    const bool many_waves = blocks > int64_t{4} * device.sm_count * row.blocks_per_sm;
    sizes.keep_prefetching = many_waves && vectors_per_row(problem) / 8 <= problem.k;
    sizes.min_prefetch = sizes.max_prefetch = sizes.keep_prefetching ? 6144 : 2048;
  }
}

}  // namespace

int vectors_per_row(const Problem& problem) {
  const int size = value_bytes(problem);
  const uint64_t row_starts = reinterpret_cast<uintptr_t>(problem.input) | problem.input_stride * size;
  const bool aligned = !problem.begin.data && row_starts % kVectorBytes == 0;
  return ceil_div(int64_t{problem.width} * size + (aligned ? 0 : kVectorBytes - size), kVectorBytes);
}

std::optional<Sizes> fit(const Problem& problem, const Device& device, const topk_grid::Row& row,
                         int log_cluster_size) {
  Sizes sizes;
  if (row.role == Role::kMultipass) return sizes;
  sizes.log_cluster_size = log_cluster_size;
  // When blocks compete for SMs, a short window is better left to few of them.
  const bool crowded = problem.rows << log_cluster_size > device.sm_count;
  const int vectors = vectors_per_row(problem);
  const int log_quarter_slice = std::bit_width(unsigned(vectors >> log_cluster_size)) - 3;
  sizes.log_min_slice = crowded && is_ragged(problem) && row.loads > 0 ? std::clamp(log_quarter_slice, 10, 13) : 7;

  // A window too short for the whole cluster has slices of up to twice the least size.
  const int slice = std::max(ceil_div(vectors, 1 << log_cluster_size), std::min(vectors, 2 << sizes.log_min_slice));
  const int fixed = static_shared_bytes(splits_rows(row.role));
  sizes.capacity = round_up(slice, 8);
  bool filters = false;
  if (row.loads > 0) {
    const int share_of_sm = device.shared_memory_per_sm / row.blocks_per_sm - kReservedSharedBytes - fixed;
    const int capacity = filter_capacity(problem, row, share_of_sm);
    filters = slice > capacity;
    if (filters) sizes.capacity = capacity;
  }
  const std::optional<SharedLayout> layout =
      lay_out(problem, sizes.capacity, filters, device.shared_memory_per_block - fixed);
  if (!layout) return std::nullopt;
  sizes.shared = *layout;
  if (filters) {
    set_prefetch(problem, device, row, sizes);
  } else {
    sizes.min_prefetch = sizes.max_prefetch = sizes.capacity;
  }
  return sizes;
}

size_t workspace_bytes(const Problem& problem, const topk_grid::Row& row) {
  const bool sorts_in_workspace = row.role == Role::kMultipass && problem.order == Order::kByValue;
  return sorts_in_workspace ? problem.rows * most_winners(problem) * sizeof(uint64_t) : 0;
}

}  // namespace kernel_grid::topk::gpu
