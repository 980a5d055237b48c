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
        hidden(caller.tensor("hidden", {tokens * kSlots, 2 * kInner}, dtype)),
        scales{caller.tensor("up_scales", {kExperts, 4, 8}, DType::kFloat32),
               caller.tensor("down_scales", {kExperts, 8, 2}, DType::kFloat32)},
        up_scales(fp8 ? &scales[0] : nullptr),
        down_scales(fp8 ? &scales[1] : nullptr) {}

  template <class Operator, class... More>
  Lines run(Operator op, const More&... more) {
    op(caller, x, ids, probs, w_up, w_down, up_scales, down_scales, more...);
    return steps();
  }

  Lines forward() { return run(moe); }
  Lines down() { return run(moe_down, hidden); }
  Lines down_backward(bool for_down) { return run(moe_down_backward, hidden, x, for_down); }
  Lines up_backward(bool for_x, bool for_up) { return run(moe_up_backward, hidden, for_x, for_up); }

  Lines steps() const {
    Lines names;
    for (const RecordedLaunch& launch : caller.launches) {
      if (launch.what != "the sizing of gmm") names.push_back(launch.what);
    }
    return names;
  }

  RecordingCaller caller;
  TensorView x, ids, probs, w_up, w_down, hidden, scales[2];
  const TensorView *up_scales, *down_scales;
};

const std::string kRoute = "the routing of tokens", kSum = "the sum over experts", kDecode = "the decoding of weights";

TEST(hopper_takes_four_steps_and_a_fifth_for_small_groups_in_fp8) {
  for (const Device& gpu : gpus_served_by(slab_grid::entries())) {
    for (const DType dtype : {DType::kBFloat16, DType::kFloat16}) {
      for (const bool fp8 : {false, true}) {
        for (const int64_t tokens : {5, 100, 300, 1000, 100'000}) {
          Call call(gpu, tokens, fp8, dtype);
          Lines steps{kRoute, "gmm with SwiGLU", "gmm", kSum};
          if (fp8 && tokens <= 300) steps.insert(steps.begin() + 2, "the quantization of activations");
          CHECK(call.forward() == steps);
          CHECK(call.caller.launches[1].row.starts_with(to_string(call.w_up.dtype)));
          CHECK(call.caller.outputs == Lines{concat(dtype, " [", tokens, ", 1024]")});
          CHECK(call.caller.copies.empty() && call.caller.waits == 0);
        }
      }
    }
  }
}

TEST(few_tokens_take_one_step_on_every_gpu) {
  for (const Device& gpu : gpus_served_by(spread_grid::entries())) {
    for (const DType dtype : {DType::kBFloat16, DType::kFloat16}) {
      for (const bool fp8 : {false, true}) {
        Call call(gpu, 1, fp8, dtype);
        CHECK(call.forward() == Lines{"the layer for few tokens"});
        CHECK(call.caller.launches[0].row.starts_with(concat(dtype, "_", call.w_up.dtype)));
        CHECK(call.caller.scratch_bytes == kSlots * kInner * 2);
      }
    }
  }
}

TEST(only_the_second_product_may_read_the_counts_early) {
  for (const Device& gpu : gpus_served_by(slab_grid::entries())) {
    for (const bool fp8 : {false, true}) {
      Call call(gpu, 20, fp8);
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

// None of these steps is cuBLAS, which would wait for the counts.
TEST(training_takes_two_halves_on_every_gpu) {
  for (const Device& gpu : gpus_served_by(spread_grid::entries())) {
    Call up(gpu, 50, false);
    CHECK(up.run(moe_up) == Lines{kRoute, "gmm"});
    CHECK(up.caller.outputs == Lines{"bfloat16 [200, 512]"});
    CHECK(Call(gpu, 50, false).down() == Lines{kRoute, "SwiGLU", "gmm", kSum});
  }
}

TEST(the_backward_pass_does_only_the_products_that_are_needed) {
  for (const Device& gpu : gpus_served_by(spread_grid::entries())) {
    CHECK(Call(gpu, 50, false).down_backward(false) == Lines{kRoute, "gmm", "SwiGLU"});
    CHECK(Call(gpu, 50, false).down_backward(true) == Lines{kRoute, "gmm", "SwiGLU", "gmm"});
    CHECK(Call(gpu, 50, false).up_backward(false, true) == Lines{kRoute, "gmm"});
    CHECK(Call(gpu, 50, false).up_backward(true, true) == Lines{kRoute, "gmm", "gmm", kSum});
    CHECK(Call(gpu, 50, true).up_backward(true, false) == Lines{kRoute, kDecode, "gmm", kSum});
    CHECK_THROWS(Call(gpu, 50, true).up_backward(true, true), ValueError, "FP8 weights have no gradient");
    CHECK_THROWS(Call(gpu, 50, true).down_backward(true), ValueError, "FP8 weights have no gradient");
  }
}

TEST(no_tokens_launch_nothing) {
  for (const Device& gpu : kMadeUpGpus) CHECK(Call(gpu, 0, false).forward().empty());
}

}  // namespace
}  // namespace kernel_grid::grouped_gemm
