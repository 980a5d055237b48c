// What each operator of moe_ops allocates and launches, on every made-up GPU that this build serves.
#include "kernels/moe/quantize/op.h"
#include "kernels/moe/quantize/tile_grid.h"
#include "kernels/moe/rotary/op.h"
#include "kernels/moe/router/args.h"
#include "kernels/moe/router/op.h"
#include "kernels/moe/swiglu/op.h"
#include "kernels/moe/unzip/args.h"
#include "kernels/moe/unzip/op.h"
#include "kernels/moe/zip/op.h"
#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid::moe {
namespace {

using namespace testing;
using enum DType;

constexpr const char* kStep = "a step of moe_ops";
constexpr const char* kScan = "the scan of ids";
constexpr Size kCounts[] = {5, 0, 9};  // padded to 8, 0 and 16 rows

struct Expected {
  Lines outputs;
  Lines launches;  // the start of each, which may leave out the row or its tunings
  int64_t scratch_ints = 0;
  int waits = 0;
};

void check_plan(const Expected& expected, auto call) {
  for (const Device& gpu : gpus_served_by(tile_grid::entries())) {
    RecordingCaller caller(gpu);
    caller.count_to_read = 14;
    call(caller);
    CHECK(caller.outputs == expected.outputs);
    CHECK(
        std::ranges::equal(caller.launched(), expected.launches,
                           [](const std::string& line, const std::string& start) { return line.starts_with(start); }));
    CHECK(caller.scratch_bytes == 4 * expected.scratch_ints && caller.waits == expected.waits && caller.copies.empty());
  }
}

std::string row_kernel(const char* dtype, const char* work) {
  return concat("moe_ops' row kernel: ", dtype, "_min_blocks0_", work, "_");
}

std::string tile_kernel(const char* dtype, const char* mode) {
  return concat("moe_ops' tile quantizer: ", dtype, "_columns8_min_blocks0_", mode);
}

TEST(swiglu) {
  check_plan({{"float16 [7, 512]"}, {row_kernel("float16", "kForward")}}, [](RecordingCaller& c) {
    swiglu_scale(c, c.tensor("x", {7, 1024}, kFloat16), c.tensor("scale", {7}, kFloat32));
  });
  for (const bool scaled : {false, true}) {
    check_plan({{"float32 [7, 8]", scaled ? "bfloat16 [7, 1]" : "None"}, {row_kernel("float32", "kBackward")}},
               [&](RecordingCaller& c) {
                 const TensorView scale = c.tensor("scale", {7, 1}, kBFloat16);
                 swiglu_backward(c, c.tensor("x", {7, 8}, kFloat32), scaled ? &scale : nullptr,
                                 c.tensor("g", {7, 4}, kFloat32));
               });
  }
}

TEST(row_quantizers) {
  check_plan({{"float8_e4m3fn [7, 512]", "int32 [1, 8]"}, {row_kernel("bfloat16", "kQuantize")}},
             [](RecordingCaller& c) { swiglu_quantize(c, c.tensor("x", {7, 1024}, kBFloat16), nullptr, false, true); });
  check_plan({{"float8_e4m3fn [7, 130]", "float32 [7, 2]"}, {row_kernel("float32", "kQuantizeInput")}},
             [](RecordingCaller& c) { quantize_rows(c, c.tensor("x", {7, 130}, kFloat32), false, false); });
}

TEST(tile_quantizers) {
  check_plan({{}, {tile_kernel("bfloat16", "kColumnsTransposed")}}, [](RecordingCaller& c) {
    const TensorView outs[] = {c.tensor("outs", {64, 256}, kFloat8E4M3)},
                     scales[] = {c.tensor("scales", {2, 64}, kFloat32)};
    const Size counts[] = {256};
    transpose_split_quantize(c, c.tensor("x", {256, 64}, kBFloat16), nullptr, {outs}, {scales}, counts, false, false);
  });
  // A launch takes 128 matrices.
  const std::string launch = tile_kernel("float16", "kWholeTransposed");
  check_plan({{"float8_e4m3fn [33024, 128]", "float32 [258, 1]"}, {launch, launch}}, [](RecordingCaller& c) {
    stack_quantize(c, std::vector(129, c.tensor("X", {128, 256}, kFloat16)), true, false, false, false);
  });
}

TEST(unzip) {
  check_plan({{"bfloat16 [24, 64]", "int32 [10, 3]", "float32 [24]", "float32 [0, 0]"},
              {"the expert layout", "the row scatter", "the row scatter"},
              kLayoutScratchWords + 20},
             [](RecordingCaller& c) {
               unzip(c, c.tensor("X", {10, 64}, kBFloat16), nullptr, c.tensor("ids", {10, 2}, kInt32),
                     c.tensor("probs", {10, 2}, kFloat32), 3, kCounts, 8, true);
             });
  check_plan(
      {{"bfloat16 [16, 64]", "float32 [0, 0]", "int64 [9]"}, {kStep, kStep, "the row gather", "the row gather"}, 16},
      [](RecordingCaller& c) {
        unzip_gather(c, c.tensor("x", {10, 64}, kBFloat16), nullptr, c.tensor("rowmap", {10, 3}, kInt32), 2, kCounts,
                     8);
      });
  check_plan({{"int64 [24]"}, {kStep, kStep}}, [](RecordingCaller& c) {
    unzip_slice(c, c.tensor("x", {10, 64}, kBFloat16), c.tensor("rowmap", {10, 3}, kInt32), 3, 24, 4, 20);
  });
}

TEST(zip) {
  const auto chunks = [](RecordingCaller& c) {
    return std::vector{c.tensor("x", {8, 64}, kFloat32), c.tensor("x", {2, 64}, kFloat32)};
  };
  check_plan({{}, {kStep, kStep}}, [&](RecordingCaller& c) {
    const std::vector<TensorView> acc = chunks(c);
    zip_add(c, {acc}, c.tensor("rows", {5, 64}, kBFloat16), c.tensor("idx", {5}, kInt64), 10, Size(8));
  });
  check_plan({{"float16 [10, 64]"}, {kStep, kStep}}, [&](RecordingCaller& c) { merge_cast(c, chunks(c), kFloat16); });
  check_plan({{"float32 [10, 2]"}, {kStep}}, [](RecordingCaller& c) {
    zip_prob(c, std::vector(3, c.tensor("probs", {8}, kFloat32)), c.tensor("rowmap", {10, 3}, kInt32),
             c.tensor("ids", {10, 2}, kInt64), std::nullopt);
  });
}

TEST(router) {
  const auto ids = [](RecordingCaller& c) { return c.tensor("ids", {10, 2}, kInt32); };
  constexpr int kRanks = kMaxScanBlocks + 20;
  check_plan({{"int64 [4]", "int32 [14]", "int32 [14]", "int32 [14]", "int32 [11]"},
              {kScan, kStep, kStep, "the sizing of the sort", "the sort of expert ids", kStep},
              kRanks + 1 + 2 * 14,
              1},
             [&](RecordingCaller& c) { router_metadata(c, ids(c), c.tensor("expert_cumsum", {3}, kInt64), 2); });
  check_plan({{"int32 [3]", "int32 [3]"}, {kStep, kStep, kScan}, kMaxScanBlocks},
             [&](RecordingCaller& c) { count_cumsum(c, ids(c), 3, true); });
  check_plan({{"float32 [14]"}, {kScan, "the row scatter"}, kRanks + 1, 1},
             [&](RecordingCaller& c) { filter_scores(c, c.tensor("probs", {10, 2}, kFloat32), ids(c)); });
  check_plan({{"float32 [10, 2]"}, {kScan, "the row gather"}, kRanks},
             [&](RecordingCaller& c) { filter_scores_backward(c, ids(c), c.tensor("g", {14}, kFloat32)); });
}

TEST(rotary_converts_narrow_angles_first) {
  for (const DType angles : {kFloat32, kBFloat16}) {
    const bool narrow = angles != kFloat32;
    check_plan(
        {{"float16 [6, 2, 16]"}, narrow ? Lines{kStep, "rope: float16"} : Lines{"rope: float16"}, narrow ? 48 : 0},
        [&](RecordingCaller& c) {
          rotary(c, c.tensor("x", {6, 2, 16}, kFloat16), c.tensor("freqs", {6, 8}, angles), false);
        });
  }
}

}  // namespace
}  // namespace kernel_grid::moe
