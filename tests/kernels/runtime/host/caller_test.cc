#include "kernels/runtime/host/caller.h"

#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid {
namespace {

using namespace testing;

struct Row {
  int threads;
};
using TestEntry = Entry<Row, int>;

constexpr TestEntry kEntries[] = {
    {"large.sm_80", {80, Target::kPlain}, true, 150 * 1024, {512}, nullptr},
    {"small.sm_80", {80, Target::kPlain}, true, 0, {128}, nullptr},
    {"large.sm_90a", {90, Target::kExact}, false, 200 * 1024, {1024}, nullptr},
};
constexpr std::span<const TestEntry> kGrid = kEntries;

std::string chosen_on(const Device& gpu) {
  RecordingCaller caller(gpu);
  caller.launch_best("work", kGrid, 7);
  CHECK(caller.launches.size() == 1 && caller.launches[0].args<int>() == 7);
  return caller.launches[0].row + "." + caller.launches[0].arch;
}

TEST(the_best_entry_fits_the_code_and_the_shared_memory) {
  CHECK(chosen_on(kA100) == "large.sm_80");
  CHECK(chosen_on(kL40S) == "small.sm_80");
  CHECK(chosen_on(kH100) == "large.sm_90a");
  CHECK(chosen_on(kB200) == "large.sm_80");
  CHECK(chosen_on(kRtx5090) == "small.sm_80");
  CHECK_THROWS(chosen_on(made_up_gpu("T4", 75, 40, 64, 1)), RuntimeError, "work has no kernel for this GPU");
}

TEST(a_refused_cluster_is_planned_again_with_half_the_size) {
  RecordingCaller caller(kH100);
  caller.clusters_to_refuse = 2;
  std::vector<int> tried;
  const auto attempt = [&](const Device& gpu) {
    tried.push_back(gpu.max_cluster_size);
    caller.launch_best("work", kGrid, 0);
  };
  caller.with_clusters(attempt);
  CHECK(tried == std::vector{16, 8, 4} && caller.launches.size() == 1);

  caller.clusters_to_refuse = 9;
  CHECK_THROWS(caller.with_clusters(attempt), RuntimeError, "refused the cluster of work");
  CHECK(tried.back() == 1);
}

void halve(Caller& caller, const TensorView& x) {
  caller.new_output(x.sizes().with_last(x.size(-1) / 2), x.dtype);
  caller.skip_output();
}

TEST(the_outputs_of_an_inner_operator_become_scratch) {
  RecordingCaller caller(kH100);
  const std::vector<TensorView> inner = caller.results_of(halve, caller.tensor("x", {3, 8}, DType::kFloat32));
  CHECK(inner.size() == 2 && inner[0].shape == Shape{3, 4} && inner[1].data == nullptr);
  halve(caller, inner[0]);
  CHECK(caller.scratch_bytes == 48 && caller.outputs == Lines{"float32 [3, 2]", "None"});
}

TEST(only_a_strided_or_misaligned_tensor_is_copied) {
  RecordingCaller caller(kH100);
  TensorView x = caller.tensor("x", {3, 8}, DType::kFloat32);
  x.data = x.as<float>() + 1;
  CHECK(caller.contiguous(x).data == x.data && caller.copies.empty());
  CHECK(caller.contiguous(x, 16).is_aligned(16));
  x.strides = {16, 2};
  CHECK(caller.contiguous(x).is_contiguous() && caller.copies == Lines{"x", "x"});
}

TEST(an_output_after_the_plan_is_a_mistake) {
  RecordingCaller caller(kH100);
  caller.gpu();
  CHECK_THROWS(caller.new_output({1}, DType::kInt32), RuntimeError, "before it plans");
}

}  // namespace
}  // namespace kernel_grid
