// What the products allocate and launch, on made-up GPUs.
#include "kernels/gguf/linear/direct_grid.h"
#include "kernels/gguf/linear/hopper_grid.h"
#include "kernels/gguf/linear/op.h"
#include "kernels/gguf/linear/plan.h"
#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid::gguf {
namespace {

using namespace testing;

const QType& kQ4_K = find_qtype(12);

std::vector<Device> gpus() { return gpus_served_by(direct_grid::entries()); }

bool has_hopper_kernels(const Device& gpu) { return gpu.compute_capability == 90 && !hopper_grid::entries().empty(); }

RecordingCaller record(const Device& gpu, const QType& qtype, int64_t tokens, int64_t outputs, int64_t inputs,
                       DType dtype = DType::kBFloat16) {
  RecordingCaller caller(gpu);
  linear(caller, caller.tensor("x", {tokens, inputs}, dtype),
         caller.tensor("data", {outputs, qtype.bytes_of(inputs)}, DType::kUInt8), qtype.id, nullptr);
  return caller;
}

TEST(one_token_is_one_launch_without_scratch_that_uses_most_sms) {
  for (const Device& gpu : gpus()) {
    const RecordingCaller caller = record(gpu, kQ4_K, 1, 4096, 4096);
    CHECK(caller.outputs == Lines{"bfloat16 [1, 4096]"} && caller.steps() == Lines{"linear"});
    CHECK(caller.launches[0].row.starts_with("Q4_K"));
    CHECK(caller.scratch_bytes == 0 && caller.copies.empty() && caller.waits == 0);
    const auto args = caller.launches[0].args<DirectArgs>();
    CHECK(4096 / (args.strips * kStripRows) * args.splits >= gpu.sm_count / 2);
  }
}

TEST(only_hopper_arranges_x_and_it_splits_only_where_rows_are_few) {
  for (const Device& gpu : gpus()) {
    const bool hopper = has_hopper_kernels(gpu);
    CHECK(record(gpu, kQ4_K, 64, 512, 4096).steps() ==
          (hopper ? Lines{"arrange x", "linear", "combine sums"} : Lines{"linear"}));
    CHECK(record(gpu, kQ4_K, 64, 128256, 4096).steps() == (hopper ? Lines{"arrange x", "linear"} : Lines{"linear"}));
    CHECK(record(gpu, kQ4_K, 64, 511, 4096).steps() == Lines{"linear"});
    CHECK(record(gpu, kQ4_K, 64, 512, 4096, DType::kFloat32).steps() == Lines{"linear"});
    CHECK((most_packed_tokens(&gpu, kQ4_K.id, 2, 4096) >= 512) == hopper);
  }
}

TEST(clusters_split_the_columns_where_x_is_large_and_the_gpu_allows_them) {
  for (Device gpu : gpus()) {
    const auto splits = [&](int tokens) {
      return record(gpu, kQ4_K, tokens, 512, 2048).launches[0].args<DirectArgs>().splits;
    };
    CHECK(splits(1) == 1 && splits(16) == (has_hopper_kernels(gpu) ? 2 : 1));
    gpu.max_cluster_size = 1;
    CHECK(splits(16) == 1);
  }
}

TEST(rows_that_are_too_wide_for_a_split_block_still_take_one_wave) {
  for (const Device& gpu : gpus()) {
    if (!has_hopper_kernels(gpu)) continue;
    const int outputs = 7 * kStripRows * gpu.sm_count;
    const auto args = record(gpu, find_qtype(1), 16, outputs, 4096).launches[0].args<DirectArgs>();
    CHECK(args.splits == 1 && args.strips == 7);
  }
}

void check_limits(const Device& gpu, const DirectArgs& args, int chunks) {
  CHECK(args.shared_bytes <= gpu.shared_memory_per_block);
  CHECK(args.strips >= 1 && args.teams >= 1 && args.teams <= std::min(chunks, DirectArgs::kMaxTeams));
  CHECK(args.strips * args.teams <= 16 && args.panel_chunks >= args.teams && args.panel_chunks % args.teams == 0);
  CHECK(args.splits == 1 || (args.splits == 2 && gpu.compute_capability == 90 && chunks >= 2));
  CHECK(args.tile_tokens <= DirectArgs::max_tile_tokens(size_of(args.product.dtype)));
}

void check_limits(const Device& gpu, const HopperArgs& args, int chunks) {
  CHECK(args.shared_bytes <= gpu.shared_memory_per_block);
  CHECK(args.strips % 4 == 0 && args.strips <= 12 && args.splits <= chunks && args.piece_stages >= 2);
  CHECK(args.tiles * args.tile_tokens >= args.product.tokens);
}

TEST(every_plan_fits_its_gpu) {
  for (const Device& gpu : gpus()) {
    for (const QType& qtype : all_qtypes()) {
      for (const auto& [outputs, chunks] : {std::pair{2, 1}, {4096, 56}, {14336, 16}, {262144, 21}, {64, 4096}}) {
        for (const int tokens : {1, 8, 16, 32, 64, 129, 640, 5000}) {
          for (const DType dtype : {DType::kFloat16, DType::kFloat32}) {
            const RecordingCaller caller = record(gpu, qtype, tokens, outputs, chunks * kChunkElements, dtype);
            CHECK(caller.scratch_bytes < 256'000'000);
            if (caller.launches.size() == 1) {
              check_limits(gpu, caller.launches[0].args<DirectArgs>(), chunks);
            } else {
              check_limits(gpu, caller.launches.at(1).args<HopperArgs>(), chunks);
            }
          }
        }
      }
    }
  }
}

TEST(experts_are_grouped_once_tokens_share_them_and_never_wait) {
  for (const Device& gpu : gpus()) {
    for (const int64_t tokens : {1, 1000}) {
      RecordingCaller caller(gpu);
      linear_experts(caller, caller.tensor("x", {tokens, 2048}, DType::kBFloat16),
                     caller.tensor("data", {128, 768, 1152}, DType::kUInt8), kQ4_K.id,
                     caller.tensor("ids", {tokens, 8}, DType::kInt32));
      CHECK(caller.outputs == Lines{concat("bfloat16 [", tokens, ", 8, 768]")} && caller.waits == 0);
      CHECK(caller.steps() == (tokens == 1 ? Lines{"linear"} : Lines{"group tokens", "linear"}));
      const auto args = caller.launches.back().args<DirectArgs>();
      check_limits(gpu, args, 8);
      // At worst, each of 128 experts and the ids out of range leaves all but one place of a tile empty.
      CHECK(tokens == 1 ? args.tiles == 8
                        : args.tiles >= (8 * tokens + 129 * (args.tile_tokens - 1)) / args.tile_tokens);
    }
  }
}

TEST(no_tokens_launch_nothing_and_too_many_are_refused) {
  CHECK(record(kH100, kQ4_K, 0, 64, 256).launches.empty());
  CHECK_THROWS(record(kH100, kQ4_K, 1 << 20, 1 << 20, 256), ValueError, "fewer than 2^35 elements");
}

}  // namespace
}  // namespace kernel_grid::gguf
