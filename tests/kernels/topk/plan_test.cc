// What the operator allocates and launches on GPUs that need not be here, and what its kernels take on trust.
#include "kernels/topk/select/plan.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/runtime/testing/recording_caller.h"
#include "kernels/topk/select/op.h"
#include "kernels/topk/select/slice.h"
#include "tools/testing/check.h"

namespace kernel_grid::topk::gpu {
namespace {

using testing::Lines;
using testing::RecordingCaller;

std::vector<Device> served_gpus() { return testing::gpus_served_by(topk_grid::entries()); }

// The arguments that these tests vary.
struct Call {
  TensorView input;
  int64_t k;
  bool sorted = false;
  const TensorView* begin = nullptr;
  const Written* output_idx = nullptr;
  const TensorView* page_table = nullptr;
  int64_t page_size = 64;
  bool relative = false;

  void run(Caller& caller) const {
    select_rows(caller, input, Size::fixed(k), sorted, begin, nullptr, std::nullopt, false, output_idx, nullptr, -1,
                0.0, sorted, false, true, page_table, page_table ? std::optional(Size::fixed(page_size)) : std::nullopt,
                nullptr, relative, nullptr, -1, nullptr, false);
  }
};

int cluster_size_of(const RecordingCaller& caller) {
  return 1 << caller.launches.back().args<Args>().sizes.log_cluster_size;
}

std::vector<Problem> problems() {
  std::vector<Problem> all;
  for (const DType dtype : {DType::kBFloat16, DType::kFloat32}) {
    for (const int width : {0, 1, 9, 4096, 16385, 32840, 65536, 70001, 524288, 1048577, INT32_MAX}) {
      for (const int k : {1, 512, 2048, 4096, 6000, 70000}) {
        for (const int rows : {1, 40, 500}) {
          for (const int kind : {0, 1, 2}) {
            RecordingCaller caller(served_gpus().front());
            const TensorView begin = caller.tensor("begin", {rows}, DType::kInt32);
            Call{caller.tensor("input", {rows, width}, dtype), k, kind == 1, kind == 2 ? &begin : nullptr}.run(caller);
            all.push_back(caller.launches.at(0).args<Args>().problem);
          }
        }
      }
    }
  }
  return all;
}

// The largest slice of any window of up to `vectors`. Slices grow with the window until it is split further.
int largest_slice(int vectors, const Sizes& sizes) {
  const auto stride = [&](int size) { return Slice(size, 0, sizes.log_cluster_size, sizes.log_min_slice).stride; };
  int largest = stride(vectors);
  for (int size = 1; size < vectors; size = 2 * size + 1) largest = std::max(largest, stride(size));
  return largest;
}

void check_plan(const Problem& problem, const Device& device, const Plan& plan) {
  const topk_grid::Row& row = plan.entry->row;
  const Sizes& sizes = plan.args.sizes;
  const bool sorts = problem.order == Order::kByValue;
  const int64_t winners = std::min<int64_t>(problem.k + plan.args.digest.slack, problem.longest);
  CHECK(sizes.threads % 32 == 0 && sizes.threads > 0 && sizes.threads <= row.threads);
  CHECK(plan.args.digest.is_scheduled || plan.args.clusters == problem.rows);
  if (row.role == Role::kWhole) {
    CHECK(problem.k >= problem.width && problem.k % 4 == 0 && plan.args.digest.only_int32_indices);
    return;
  }
  if (row.role == Role::kMultipass) {
    CHECK(plan.args.digest.slack == 0 && plan.workspace_bytes == problem.rows * sorts * winners * sizeof(uint64_t));
    return;
  }
  CHECK(plan.workspace_bytes == 0);
  CHECK(1 << sizes.log_cluster_size <= device.max_cluster_size);
  CHECK(sizes.log_cluster_size == 0 || (splits_rows(row.role) && sizes.threads >= kMinClusterThreads));

  const int per_vector = problem.value_type == ValueType::kFloat32 ? 4 : 8;
  const bool aligned = !problem.begin.data && (problem.rows == 1 || problem.input_stride % per_vector == 0);
  const int vectors = ceil_div(int64_t{problem.longest} + (aligned ? 0 : per_vector - 1), per_vector);
  int held = sizes.threads * row.loads;
  if (holds_in_registers(row.role)) {
    CHECK(held << sizes.log_cluster_size >= vectors);
  } else {
    held = sizes.capacity;
    CHECK(sizes.threads == row.threads && held % 8 == 0 && sizes.shared.positions >= held * kVectorBytes);
    CHECK(sizes.prefetch < 65536);  // one bulk prefetch cannot ask for more
    const bool is_scheduled = plan.args.digest.is_scheduled;
    CHECK(!is_scheduled || (problem.rows <= row.threads && sizes.shared.bytes >= kScheduleBytes));
    // A schedule may leave any row to one block.
    if ((is_scheduled ? vectors : largest_slice(vectors, sizes)) > held) {
      CHECK(held >= int64_t{problem.k} + row.threads * row.loads + 2);
      CHECK(sizes.shared.winners - sizes.shared.positions >= held * 4);
    }
  }
  CHECK(held * per_vector < 65536);
  const int64_t listed = std::min<int64_t>(winners + per_vector - 1, held * per_vector);
  const int64_t key_bytes = sorts * round_up(winners, kSortRun) * sizeof(uint64_t);
  CHECK(sizes.shared.sort_keys - sizes.shared.winners >= listed * 2 && sizes.shared.sort_keys % 16 == 0);
  CHECK(sizes.shared.sort_keys >= key_bytes && sizes.shared.bytes - sizes.shared.sort_keys == key_bytes);
  CHECK(sizes.shared.bytes + static_shared_bytes(splits_rows(row.role)) <= device.shared_memory_per_block);
}

}  // namespace

TEST(every_plan_fits_its_kernel_and_its_gpu) {
  const std::vector<Problem> all = problems();
  for (const Device& device : served_gpus()) {
    const std::vector<std::string> names = variants(device);
    for (const Problem& problem : all) {
      check_plan(problem, device, plan(problem, device));
      for (const std::string& name : names) {
        if (const auto forced = plan_variant(problem, device, name)) check_plan(problem, device, *forced);
      }
    }
  }
}

TEST(slices_cover_a_window_once_and_none_is_empty) {
  for (const int size : {1, 127, 128, 255, 256, 257, 2047, 2049, 100'003, 1 << 29}) {
    int covered = 0;
    for (int block = 0; block < Slice(size, 0, 4, 7).blocks; ++block) {
      const Slice slice(size, block, 4, 7);
      CHECK(slice.first == covered && slice.end > slice.first && slice.end - slice.first <= slice.stride);
      covered = slice.end;
    }
    CHECK(covered == size);
  }
}

TEST(an_indexers_call_is_one_launch_and_allocates_nothing) {
  for (const Device& gpu : served_gpus()) {
    RecordingCaller caller(gpu);
    const TensorView begin = caller.tensor("begin", {3, 2}, DType::kInt32);
    const TensorView table = caller.tensor("page_table", {6, 100}, DType::kInt32);
    const Written indices = caller.written("output_idx", {6, 2048}, DType::kInt32);
    Call{caller.tensor("input", {6, 131072}, DType::kFloat32), 2048, false, &begin, &indices, &table, 64, true}.run(
        caller);
    CHECK((caller.outputs == Lines{"None", "None", "None"}));
    CHECK(caller.steps() == Lines{"top-k"} && caller.copies.empty() && caller.scratch_bytes == 0);
    const Args args = caller.launches[0].args<Args>();
    CHECK(args.digest.only_int32_indices && args.problem.width == 131072 && args.problem.longest == 6400);
  }
}

TEST(a_samplers_call_has_two_outputs_and_only_a_huge_k_needs_scratch) {
  for (const Device& gpu : served_gpus()) {
    RecordingCaller small(gpu), huge(gpu);
    Call{small.tensor("input", {2, 3, 129280}, DType::kFloat32), 2048, true}.run(small);
    CHECK((small.outputs == Lines{"float32 [2, 3, 2048]", "int64 [2, 3, 2048]", "None"}));
    CHECK(small.launches.size() == 1 && small.scratch_bytes == 0);
    Call{huge.tensor("input", {2, 129280}, DType::kFloat32), 50000, true}.run(huge);
    CHECK(huge.launched() == Lines{"top-k: multipass"} && huge.scratch_bytes >= 2 * 50000 * 8);
  }
}

TEST(a_refused_cluster_is_planned_again_at_half_the_size) {
  for (const Device& gpu : served_gpus()) {
    const auto cluster_after = [&](int refusals) {
      RecordingCaller caller(gpu);
      caller.clusters_to_refuse = refusals;
      Call{caller.tensor("input", {1, 1 << 20}, DType::kBFloat16), 2048}.run(caller);
      CHECK(caller.launches.size() == 1);
      return cluster_size_of(caller);
    };
    const auto splits = [](const topk_grid::Entry& entry) { return splits_rows(entry.row.role); };
    const int largest = best(topk_grid::entries(), gpu.compute_capability, splits) ? gpu.max_cluster_size : 1;
    for (int refusals = 0; largest >> refusals > 0; ++refusals) CHECK(cluster_after(refusals) == largest >> refusals);
  }
}

TEST(the_divider_is_exact_for_every_index) {
  for (const int64_t page_size : {1, 2, 3, 7, 48, 64, 65537, (1 << 30) + 1, INT32_MAX}) {
    RecordingCaller caller(served_gpus().front());
    const TensorView table = caller.tensor("page_table", {1, 9}, DType::kInt32);
    Call{caller.tensor("input", {1, 9}, DType::kFloat32), 1, false, nullptr, nullptr, &table, page_size}.run(caller);
    const Divider divider = caller.launches[0].args<Args>().sizes.by_page_size;
    // The error grows with the index, and shows first just under a multiple of the divisor.
    const int64_t last_multiple = INT32_MAX / page_size * page_size;
    for (const int64_t index : {int64_t{0}, page_size - 1, page_size, last_multiple - 1, last_multiple}) {
      CHECK(index * divider.multiplier >> divider.shift == index / page_size);
    }
  }
}

}  // namespace kernel_grid::topk::gpu
