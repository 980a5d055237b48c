// What the sampler would allocate and launch on GPUs that need not be there.
#include <algorithm>
#include <bit>

#include "kernels/runtime/testing/recording_caller.h"
#include "kernels/sampling/sample/args.h"
#include "kernels/sampling/sample/op.h"
#include "kernels/sampling/sample/sample_grid.h"
#include "tools/testing/check.h"

namespace kernel_grid::sampling {
namespace {

using namespace testing;

void draw(RecordingCaller& caller, const TensorView& logits, std::optional<int64_t> logprobs = {}) {
  sample(caller, logits, nullptr, 0.8, nullptr, 50, nullptr, 0.9, nullptr, 0, false, nullptr, 1, nullptr, 0, logprobs);
}

Split split_of(const Device& gpu, int64_t rows, int64_t width, DType dtype = DType::kFloat32) {
  RecordingCaller caller(gpu);
  draw(caller, caller.tensor("logits", {rows, width}, dtype));
  return caller.launches.at(0).args<Args>().split;
}

bool has_code_with_clusters(const Device& gpu) {
  const auto* entry = best(sample_grid::entries(), gpu.compute_capability, [](const auto&) { return true; });
  return entry && entry->arch.capability >= 90;
}

TEST(a_draw_is_one_launch_without_scratch_or_copies) {
  for (const Device& gpu : gpus_served_by(sample_grid::entries())) {
    for (const DType dtype : {DType::kFloat32, DType::kBFloat16, DType::kFloat16}) {
      RecordingCaller caller(gpu);
      draw(caller, caller.tensor("logits", {2, 3, 262144}, dtype), 5);
      CHECK(caller.outputs == Lines{"int64 [2, 3]", "float32 [2, 3]", "int64 [2, 3, 5]", "float32 [2, 3, 5]"});
      CHECK(caller.launched() == Lines{concat("the sampler: ", to_string(dtype))});
      CHECK(caller.scratch_bytes == 0 && caller.copies.empty() && caller.waits == 0);
    }
  }
}

TEST(the_last_step_of_a_sequence_is_filtered_where_it_lies) {
  for (const Device& gpu : gpus_served_by(sample_grid::entries())) {
    RecordingCaller caller(gpu);
    Written logits = caller.written("logits", {4, 50257}, DType::kBFloat16);
    logits.strides[0] *= 7;
    filter_logits(caller, logits, nullptr, 1, nullptr, 0, nullptr, 0.9, nullptr, 0, false, &logits);
    CHECK(caller.outputs == Lines{"None"} && caller.scratch_bytes == 0 && caller.copies.empty());
    CHECK(caller.launches.at(0).args<Args>().problem.filtered.row_stride == 7 * 50257);
  }
}

TEST(no_rows_launch_nothing) {
  RecordingCaller caller(kH100);
  draw(caller, caller.tensor("logits", {0, 100}, DType::kFloat32));
  CHECK(caller.outputs == Lines{"int64 [0]", "None", "None", "None"} && caller.launches.empty());
}

// Sums follow the strips, so a row's result would change with its batch if they did.
TEST(strips_cover_the_row_and_depend_on_nothing_else) {
  for (const Device& gpu : gpus_served_by(sample_grid::entries())) {
    for (const int64_t width : {1, 512, 513, 50257, 131072, 131073, 262144, 2147483647}) {
      const Split alone = split_of(gpu, 1, width);
      CHECK(alone.strips == std::min<int64_t>(ceil_div(width, kTileBytes / 4), kMaxStrips));
      CHECK(width >> alone.token_bits == 0);
      for (const int64_t rows : {1, 5, 33, 200, 100000}) {
        const Split split = split_of(gpu, rows, width);
        CHECK(split.strips == alone.strips);
        CHECK(std::has_single_bit(split.team_size) && static_cast<int>(split.team_size) <= gpu.max_cluster_size);
        CHECK(split.team_size == 1 || (has_code_with_clusters(gpu) && rows * split.team_size <= gpu.sm_count));
      }
    }
  }
}

TEST(few_rows_are_split_among_idle_sms) {
  if (!has_code_with_clusters(kH100)) return;
  CHECK(split_of(kH100, 1, 128256).team_size == 16);
  CHECK(split_of(kH100, 8, 128256).team_size == 8);
  CHECK(split_of(kH100, 64, 128256).team_size == 2);
  CHECK(split_of(kH100, 256, 128256).team_size == 1);
  CHECK(split_of(kH100, 1, 1000).team_size == 1);
}

TEST(top_tokens_get_a_second_team_only_while_sms_are_idle) {
  const auto has_second_team = [](int64_t rows, std::optional<int64_t> logprobs) {
    RecordingCaller caller(kH100);
    draw(caller, caller.tensor("logits", {rows, 128256}, DType::kFloat32), logprobs);
    return caller.launches.at(0).args<Args>().split.has_second_team;
  };
  if (!has_code_with_clusters(kH100)) return;
  CHECK(has_second_team(1, 5));
  CHECK(!has_second_team(1, 0) && !has_second_team(1, {}) && !has_second_team(64, 5));
}

TEST(one_team_draws_and_one_finds_the_top_tokens) {
  for (const Device& gpu : gpus_served_by(sample_grid::entries())) {
    for (const int64_t rows : {1, 8, 64}) {
      RecordingCaller caller(gpu);
      draw(caller, caller.tensor("logits", {rows, 128256}, DType::kFloat32), 5);
      const Split split = caller.launches.at(0).args<Args>().split;
      const Duty first = split.duties[0], second = split.has_second_team ? split.duties[1] : Duty{};
      CHECK(first.draws && !second.draws && first.top_count + second.top_count == 5);
      CHECK(first.least_k_with_top_tokens == 5 || second.top_count == 5);
    }
  }
}

TEST(a_refused_cluster_is_followed_by_a_smaller_one) {
  if (!has_code_with_clusters(kH100)) return;
  RecordingCaller caller(kH100);
  caller.clusters_to_refuse = 2;
  draw(caller, caller.tensor("logits", {1, 128256}, DType::kFloat32));
  CHECK(caller.launches.size() == 1 && caller.launches[0].args<Args>().split.team_size == 4);
}

}  // namespace
}  // namespace kernel_grid::sampling
