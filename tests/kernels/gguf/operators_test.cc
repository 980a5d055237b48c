// What the operators around the products allocate and launch, on made-up GPUs.
#include "kernels/gguf/decode/args.h"
#include "kernels/gguf/decode/decode_grid.h"
#include "kernels/gguf/decode/op.h"
#include "kernels/gguf/quantize/op.h"
#include "kernels/gguf/rmsnorm/op.h"
#include "kernels/gguf/rope/op.h"
#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid::gguf {
namespace {

using namespace testing;

constexpr int kQ4_0 = 2, kQ4_K = 12;

std::vector<Device> gpus() { return gpus_served_by(decode_grid::entries()); }

TEST(dequantize_takes_a_contiguous_matrix_as_one_row) {
  for (const Device& gpu : gpus()) {
    RecordingCaller caller(gpu);
    dequantize(caller, caller.tensor("data", {3, 5, 288}, DType::kUInt8), kQ4_K, DType::kBFloat16, nullptr);
    CHECK(caller.outputs == Lines{"bfloat16 [3, 5, 512]"});
    CHECK(caller.launched() == Lines{"decode: Q4_K_threads128_tile4096"});
    const auto args = caller.launches[0].args<DecodeArgs>();
    CHECK(args.rows == 1 && args.width == 3 * 5 * 512);
    CHECK(caller.scratch_bytes == 0 && caller.copies.empty());
  }
}

TEST(dequantize_into_padded_rows_allocates_nothing) {
  for (const Device& gpu : gpus()) {
    RecordingCaller caller(gpu);
    Written out = caller.written("out", {5, 40}, DType::kFloat16);
    out.shape = {5, 32};
    dequantize(caller, caller.tensor("data", {5, 18}, DType::kUInt8), kQ4_0, DType::kFloat16, &out);
    CHECK(caller.outputs == Lines{"None"} && caller.scratch_bytes == 0);
    const auto args = caller.launches.at(0).args<DecodeArgs>();
    CHECK(args.rows == 5 && args.out_stride == 40);
  }
}

TEST(embed_decodes_one_row_for_each_id) {
  for (const Device& gpu : gpus()) {
    RecordingCaller caller(gpu);
    embed(caller, caller.tensor("ids", {2, 7}, DType::kInt32), caller.tensor("data", {1000, 36}, DType::kUInt8), kQ4_0,
          DType::kFloat32);
    CHECK(caller.outputs == Lines{"float32 [2, 7, 64]"});
    CHECK(caller.launched() == Lines{"decode: Q4_0_threads128_tile4096"});
    const auto args = caller.launches[0].args<DecodeArgs>();
    CHECK(args.rows == 14 && args.data_rows == 1000);
    CHECK(caller.scratch_bytes == 0 && caller.waits == 0);
  }
}

TEST(rmsnorm_and_rope_are_one_launch_each_or_none_without_rows) {
  for (const Device& gpu : gpus()) {
    for (const int64_t length : {0, 3}) {
      RecordingCaller caller(gpu);
      const Written x = caller.written("x", {2, length, 4, 64}, DType::kFloat16);
      rmsnorm(caller, x, caller.tensor("weight", {64}, DType::kFloat32), 1e-6);
      rope_in_place(caller, x, 64, 0, 10000, false, nullptr, nullptr);
      CHECK(caller.outputs == Lines{concat("float16 [2, ", length, ", 4, 64]")});
      CHECK(caller.launched() ==
            (length ? Lines{"rmsnorm: float16_max_threads512", "rope: float16_threads128"} : Lines{}));
      CHECK(caller.scratch_bytes == 0);
    }
  }
}

TEST(quantize_runs_on_the_cpu_only) {
  RecordingCaller caller(kH100);
  TensorView x = caller.tensor("x", {3, 64}, DType::kFloat32);
  CHECK_THROWS(quantize(caller, x, kQ4_0), ValueError, "x must be on cpu");
  x.device = kCpu;
  quantize(caller, x, kQ4_0);
  CHECK(caller.outputs == Lines{"uint8 [3, 36]"} && caller.cpu_runs == 1 && caller.launches.empty());
}

}  // namespace
}  // namespace kernel_grid::gguf
