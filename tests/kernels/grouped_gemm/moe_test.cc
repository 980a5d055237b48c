#include <cstdlib>

#include "kernels/grouped_gemm/gmm/plan.h"
#include "kernels/grouped_gemm/moe/op.h"
#include "kernels/grouped_gemm/moe/spread_grid.h"
#include "kernels/grouped_gemm/slab/slab_grid.h"
#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid::grouped_gemm {
namespace {

using namespace testing;

constexpr int64_t kExperts = 64, kSlots = 4, kWidth = 1024, kInner = 256;

struct Call {
  Call(const Device& gpu, int64_t tokens, bool fp8, DType dtype = DType::kBFloat16)
      : caller(gpu),
        x(caller.tensor("x", {tokens, kWidth}, dtype)),
        ids(caller.tensor("ids", {tokens, kSlots}, DType::kInt64)),
        probs(caller.tensor("probs", {tokens, kSlots}, dtype)),
        w_up(caller.tensor("w_up", {kExperts, 2 * kInner, kWidth}, fp8 ? DType::kFloat8E4M3 : dtype)),
        w_down(caller.tensor("w_down", {kExperts, kWidth, kInner}, w_up.dtype)),
        scales{caller.tensor("up_scales", {kExperts, 4, 8}, DType::kFloat32),
               caller.tensor("down_scales", {kExperts, 8, 2}, DType::kFloat32)},
        up_scales(fp8 ? &scales[0] : nullptr),
        down_scales(fp8 ? &scales[1] : nullptr) {}

  Lines forward(bool keep_hidden = false) {
    moe(caller, x, ids, probs, w_up, w_down, up_scales, down_scales, keep_hidden);
    return steps();
  }

  Lines backward(bool has_hidden, bool for_x, bool for_weights) {
    const TensorView hidden = caller.tensor("hidden", {ids.numel(), 2 * kInner}, x.dtype);
    moe_backward(caller, x, x, ids, probs, w_up, w_down, up_scales, down_scales, has_hidden ? &hidden : nullptr, for_x,
                 for_weights, for_weights);
    return steps();
  }

  // Each route's products count as "gmm".
  Lines steps() const {
    Lines names;
    for (const RecordedLaunch& launch : caller.launches) {
      if (launch.what != "the sizing of gmm") names.push_back(launch.what == "cuBLAS" ? "gmm" : launch.what);
    }
    return names;
  }

  RecordingCaller caller;
  TensorView x, ids, probs, w_up, w_down, scales[2];
  const TensorView *up_scales, *down_scales;
};

const std::string kRoute = "the routing of tokens", kSum = "the sum over experts", kDecode = "the decoding of weights";

TEST(hopper_takes_four_steps_and_a_fifth_for_small_groups_in_fp8) {
  for (const Device& gpu : gpus_served_by(slab_grid::entries())) {
    for (const DType dtype : {DType::kBFloat16, DType::kFloat16}) {
      for (const bool fp8 : {false, true}) {
        for (const int64_t tokens : {1, 100, 300, 1000, 100'000}) {
          Call call(gpu, tokens, fp8, dtype);
          Lines steps{kRoute, "gmm with SwiGLU", "gmm", kSum};
          if (fp8 && tokens <= 300) steps.insert(steps.begin() + 2, "the quantization of activations");
          CHECK(call.forward() == steps);
          CHECK(call.caller.launches[1].row.starts_with(to_string(call.w_up.dtype)));
          CHECK(call.caller.outputs == Lines{concat(dtype, " [", tokens, ", 1024]"), "None"});
          CHECK(call.caller.copies.empty() && call.caller.waits == 0);
        }
      }
    }
  }
}

TEST(only_the_second_product_may_read_the_counts_early) {
  for (const Device& gpu : gpus_served_by(slab_grid::entries())) {
    for (const bool fp8 : {false, true}) {
      Call call(gpu, 2, fp8);
      call.forward();
      CHECK(!call.caller.launches[1].args<slab::Args>().sizes_are_settled);
      CHECK(call.caller.launches[fp8 ? 3 : 2].args<slab::Args>().sizes_are_settled);
    }
  }
}

TEST(the_scratch_is_one_copy_of_the_pairs_and_their_activations) {
  for (const Device& gpu : gpus_served_by(slab_grid::entries())) {
    Call call(gpu, 10'000, false);
    call.forward();
    const int64_t matrices = 10'000 * kSlots * (kWidth + kInner) * 2;
    CHECK(call.caller.scratch_bytes > matrices && call.caller.scratch_bytes < matrices * 1.01);
  }
}

TEST(other_gpus_decode_fp8) {
  for (const Device& gpu : gpus_served_by(spread_grid::entries())) {
    if (multiplies_fp8(gpu)) continue;
    CHECK(Call(gpu, 50, true).forward() == Lines{kRoute, kDecode, kDecode, "gmm", "SwiGLU", "gmm", kSum});
  }
  setenv("GROUPED_GEMM_BACKEND", "decode", 1);
  for (const Device& gpu : gpus_served_by(slab_grid::entries())) {
    CHECK(Call(gpu, 50, true).forward() == Lines{kRoute, kDecode, kDecode, "gmm with SwiGLU", "gmm", kSum});
  }
  unsetenv("GROUPED_GEMM_BACKEND");
}

TEST(training_keeps_the_hidden_rows_of_16_bit_weights) {
  for (const Device& gpu : gpus_served_by(spread_grid::entries())) {
    Call call(gpu, 50, false), in_fp8(gpu, 50, true);
    CHECK(call.forward(true) == Lines{kRoute, "gmm", "SwiGLU", "gmm", kSum});
    CHECK(call.caller.outputs[1] == "bfloat16 [200, 512]");
    in_fp8.forward(true);
    CHECK(in_fp8.caller.outputs[1] == "None");
  }
}

TEST(the_backward_pass_does_only_the_products_that_are_needed) {
  for (const Device& gpu : gpus_served_by(spread_grid::entries())) {
    CHECK(Call(gpu, 50, false).backward(true, false, false) == Lines{kRoute, "gmm", "SwiGLU"});
    CHECK(std::ranges::count(Call(gpu, 50, false).backward(true, true, true), "gmm") == 4);
    CHECK(std::ranges::count(Call(gpu, 50, true).backward(false, true, false), "gmm") == 3);
    CHECK_THROWS(Call(gpu, 50, true).backward(false, true, true), ValueError, "FP8 weights have no gradient");
  }
}

TEST(no_tokens_launch_nothing) {
  for (const Device& gpu : kMadeUpGpus) CHECK(Call(gpu, 0, false).forward().empty());
}

}  // namespace
}  // namespace kernel_grid::grouped_gemm
