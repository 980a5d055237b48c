// What the kernels take on trust from the planner, checked for GPUs that need not be here.
#include "kernels/topk/select/plan.h"

#include <algorithm>
#include <cstdint>
#include <vector>

#include "kernels/runtime/testing/made_up_gpus.h"
#include "tools/testing/check.h"

namespace kernel_grid::topk::gpu {
namespace {

std::vector<Problem> problems() {
  alignas(kVectorBytes) static char memory[2 * kVectorBytes];
  std::vector<Problem> all;
  for (const ValueType type : {ValueType::kBFloat16, ValueType::kFloat32}) {
    for (const int width : {0, 1, 9, 4096, 16385, 32840, 65536, 70001, 524288, 1048577, INT32_MAX}) {
      for (const int k : {1, 512, 2048, 4096, 6000, 70000, INT32_MAX}) {
        for (const int kind : {0, 1, 2, 3}) {
          Problem& problem = all.emplace_back();
          problem.input = memory + (kind == 1 ? 12 : 0);
          problem.input_stride = problem.width = width;
          problem.rows = kind == 0 ? 3 : 500;
          problem.k = k;
          problem.value_type = type;
          problem.order = kind == 2 ? Order::kByValue : Order::kAny;
          if (kind == 3) problem.begin.data = memory;
        }
      }
    }
  }
  return all;
}

// The largest slice over all windows of the problem, by the rule of Slice in window.cuh.
int64_t largest_slice(const Problem& problem, const Sizes& sizes, int per_vector) {
  const bool aligned = !problem.begin.data && reinterpret_cast<uintptr_t>(problem.input) % kVectorBytes == 0 &&
                       problem.input_stride % per_vector == 0;
  const int64_t vectors = (int64_t{problem.width} + (aligned ? 1 : 2) * (per_vector - 1)) / per_vector;
  int64_t largest = 0;
  for (int log_blocks = 0; log_blocks <= sizes.log_cluster_size; ++log_blocks) {
    const int64_t doubles_at = int64_t{2} << (sizes.log_min_slice + log_blocks);
    const int64_t size = log_blocks == sizes.log_cluster_size ? vectors : std::min(vectors, doubles_at - 1);
    largest = std::max(largest, (size + (1 << log_blocks) - 1) >> log_blocks);
  }
  return largest;
}

void check_plan(const Problem& problem, const Device& device, const Plan& plan) {
  const topk_grid::Row& row = plan.entry->row;
  const int64_t winners = std::min(problem.k, problem.width);
  const size_t key_bytes = problem.order == Order::kByValue ? winners * sizeof(uint64_t) : 0;
  if (row.role == Role::kMultipass) {
    CHECK(plan.workspace_bytes == problem.rows * key_bytes);
    return;
  }
  const Sizes& sizes = plan.sizes;
  const int per_vector = problem.value_type == ValueType::kFloat32 ? 4 : 8;
  CHECK(plan.workspace_bytes == 0);
  CHECK(sizes.capacity % 8 == 0 && sizes.capacity * per_vector < 65536);
  CHECK(sizes.shared.positions >= sizes.capacity * kVectorBytes);
  if (largest_slice(problem, sizes, per_vector) > sizes.capacity) {
    CHECK(row.loads > 0);
    CHECK(sizes.capacity >= int64_t{problem.k} + row.threads * row.loads + 2);
    CHECK(sizes.shared.winners - sizes.shared.positions >= sizes.capacity * 4);
  }
  const int64_t listed = std::min<int64_t>(winners + per_vector - 1, sizes.capacity * per_vector);
  CHECK(sizes.shared.sort_keys - sizes.shared.winners >= listed * 2 && sizes.shared.sort_keys % 8 == 0);
  CHECK(size_t(sizes.shared.bytes - sizes.shared.sort_keys) == key_bytes);
  CHECK(sizes.shared.bytes + static_shared_bytes(splits_rows(row.role)) <= device.shared_memory_per_block);
  CHECK(sizes.max_prefetch < 65536);  // one bulk prefetch cannot ask for more
}

}  // namespace

TEST(every_plan_fits_its_kernel_and_its_gpu) {
  int checked = 0;
  for (const Device& device : testing::kMadeUpGpus) {
    const std::vector<std::string> names = variants(device);
    if (names.empty()) continue;
    for (const Problem& problem : problems()) {
      check_plan(problem, device, plan(problem, device));
      for (const std::string& name : names) {
        if (const auto forced = plan_variant(problem, device, name)) check_plan(problem, device, *forced);
      }
      ++checked;
    }
  }
  CHECK(checked > 0);
}

}  // namespace kernel_grid::topk::gpu
