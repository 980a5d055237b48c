#include "kernels/grouped_gemm/decode/decode_grid.h"
#include "kernels/grouped_gemm/gmm/plan.h"
#include "kernels/grouped_gemm/gmm_fp8/op.h"
#include "kernels/grouped_gemm/gmm_fp8_wgrad/op.h"
#include "kernels/grouped_gemm/gmm_fp8_wgrad/wgrad_grid.h"
#include "kernels/grouped_gemm/slab/slab_grid.h"
#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid::grouped_gemm {
namespace {

using namespace testing;

constexpr DType kFp8 = DType::kFloat8E4M3, kScales = DType::kFloat32;

RecordingCaller product(const Device& gpu, int64_t rows, DType out_dtype = DType::kBFloat16) {
  RecordingCaller caller(gpu);
  gmm_fp8(caller, caller.tensor("a", {rows, 256}, kFp8), caller.tensor("a_scales", {rows, 2}, kScales),
          caller.tensor("b", {32, 384, 256}, kFp8), caller.tensor("b_scales", {32, 3, 2}, kScales),
          {caller.tensor("batch_sizes", {32}, DType::kInt32)}, out_dtype);
  return caller;
}

RecordingCaller weight_gradient(const Device& gpu, const std::vector<int64_t>& tokens, bool accumulate) {
  RecordingCaller caller(gpu);
  std::vector<TensorView> codes, scales;
  for (const int64_t count : tokens) {
    codes.push_back(caller.tensor("a", {256, count}, kFp8));
    scales.push_back(caller.tensor("a_scales", {count / 128, 256}, kScales));
  }
  const Written out = caller.written("out", {std::ssize(tokens), 256, 256}, DType::kFloat32);
  gmm_fp8_wgrad(caller, codes, scales, codes, scales, out.dtype, &out, accumulate);
  return caller;
}

TEST(hopper_takes_one_launch_whose_tiles_follow_the_groups) {
  for (const Device& gpu : gpus_served_by(slab_grid::entries())) {
    for (const auto& [rows, shape] : {std::pair(9, "narrow"), {32 * 20, "narrow"}, {32 * 512, "wide"}}) {
      const RecordingCaller caller = product(gpu, rows);
      CHECK(caller.launched() == Lines{concat("gmm: float8_e4m3fn_plain_", shape)});
      CHECK(caller.launches[0].args<slab::Args>().multiprocessors == gpu.sm_count);
      CHECK(caller.scratch_bytes == 0);
    }
  }
}

TEST(hopper_multiplies_few_rows_one_by_one) {
  for (const Device& gpu : gpus_served_by(slab_grid::entries())) {
    const std::vector<RecordedLaunch> launches = product(gpu, 8).launches;
    CHECK(launches.size() == 1 && launches[0].what == "gmm for few rows");
  }
}

TEST(other_gpus_decode) {
  for (const Device& gpu : {kA100, kL40S, kB200, kB300, kRtx5090}) CHECK(!multiplies_fp8(gpu));
  for (const Device& gpu : gpus_served_by(decode_grid::entries())) {
    if (multiplies_fp8(gpu)) continue;
    const std::vector<RecordedLaunch> launches = product(gpu, 100).launches;
    CHECK(launches[0].what == "the decoding of rows" && launches[1].what == "the decoding of weights");
    CHECK(launches.back().what == (has_own_kernel(gpu) ? "gmm" : "cuBLAS"));
    CHECK(product(gpu, 100, DType::kFloat32).launches.back().what == "the conversion of a product");
    CHECK(std::ranges::count(weight_gradient(gpu, {128, 0, 256}, true).launched(), "cuBLAS") == 2);
  }
}

TEST(the_weight_gradient_takes_64_experts_with_tokens_in_each_launch) {
  for (const Device& gpu : gpus_served_by(wgrad_grid::entries())) {
    std::vector<int64_t> tokens(67, 128);
    tokens[0] = tokens[66] = 0;
    tokens[40] = 512;
    const std::vector<RecordedLaunch> launches = weight_gradient(gpu, tokens, true).launches;
    CHECK(launches.size() == 2 && launches[0].args<WgradArgs>().count == 64);
    CHECK(launches[0].args<WgradArgs>().experts[0].first_row == 40 * 256);
    const WgradArgs last = launches[1].args<WgradArgs>();
    CHECK(last.count == 1 && last.experts[0].first_row == 65 * 256);
    CHECK(std::ranges::count(weight_gradient(gpu, tokens, false).launched(), "a memset") == 2);
  }
}

}  // namespace
}  // namespace kernel_grid::grouped_gemm
