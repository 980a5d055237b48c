#include <cstdlib>

#include "kernels/grouped_gemm/gmm/blackwell/blackwell_grid.h"
#include "kernels/grouped_gemm/gmm/hopper/hopper_grid.h"
#include "kernels/grouped_gemm/gmm/op.h"
#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid::grouped_gemm {
namespace {

using namespace testing;

constexpr int64_t kCublasScratch = (32 << 20) + Caller::kWorkspaceAlignment - 1;

// A product of 4096 rows in 8 groups, which a test may change before it runs.
struct Product {
  explicit Product(const Device& gpu, DType dtype = DType::kBFloat16, int64_t depth = 64, int64_t width = 128,
                   int64_t groups = 8)
      : caller(gpu),
        a(caller.tensor("a", {4096, depth}, dtype)),
        b(caller.tensor("b", {groups, depth, width}, dtype)),
        sizes{caller.tensor("batch_sizes", {groups}, DType::kInt32)} {}

  RecordingCaller& run(Transpose transpose = Transpose::kNone, const Written* c = nullptr, bool accumulate = false) {
    if (transpose == Transpose::kB) b = caller.tensor("b", {b.shape[0], b.shape[2], b.shape[1]}, b.dtype);
    if (transpose == Transpose::kA) b = caller.tensor("b", {a.shape[0], b.shape[2]}, b.dtype);
    gmm(caller, a, b, sizes, transpose == Transpose::kA, transpose == Transpose::kB, c, accumulate);
    return caller;
  }

  RecordingCaller caller;
  TensorView a, b;
  OnEitherDevice sizes;
};

std::vector<Device> gpus_with_own_kernels() {
  std::vector<Device> gpus = gpus_served_by(hopper_grid::entries());
  for (const Device& gpu : gpus_served_by(blackwell_grid::entries())) gpus.push_back(gpu);
  return gpus;
}

TEST(each_kernel_serves_its_gpu_dtype_and_transpose) {
  for (const Device& gpu : gpus_with_own_kernels()) {
    for (const DType dtype : {DType::kBFloat16, DType::kFloat16}) {
      for (const auto& [transpose, name] :
           {std::pair(Transpose::kNone, "kNone"), {Transpose::kA, "kA"}, {Transpose::kB, "kB"}}) {
        Product product(gpu, dtype);
        const RecordingCaller& caller = product.run(transpose);
        CHECK(caller.outputs == Lines{concat(dtype, transpose == Transpose::kA ? " [8, 64, 128]" : " [4096, 128]")});
        const RecordedLaunch& last = caller.launches.back();
        CHECK(last.what == "gmm" && last.arch == concat("sm_", gpu.compute_capability, "a"));
        CHECK(last.row.starts_with(concat(dtype, "_", name, "_")));
        CHECK(caller.scratch_bytes < 1024);
        if (gpu.compute_capability == 90) CHECK(last.args<Params>().multiprocessors == gpu.sm_count);
      }
    }
  }
}

TEST(other_gpus_take_cublas) {
  for (const Device& gpu : {kA100, kL40S, kRtx5090}) {
    Product product(gpu);
    CHECK(product.run().launched() == Lines{"cuBLAS"});
    CHECK(product.caller.scratch_bytes == kCublasScratch);
  }
}

TEST(the_environment_can_force_cublas) {
  setenv("GROUPED_GEMM_BACKEND", "cublas", 1);
  for (const Device& gpu : kMadeUpGpus) CHECK(Product(gpu).run().launched() == Lines{"cuBLAS"});
  setenv("GROUPED_GEMM_BACKEND", "fast", 1);
  CHECK_THROWS(Product(kH100).run(), ValueError, "must be 'cublas', 'decode' or unset");
  unsetenv("GROUPED_GEMM_BACKEND");
}

TEST(unaligned_rows_take_cublas) {
  for (const Device& gpu : kMadeUpGpus) {
    CHECK(Product(gpu, DType::kBFloat16, 60, 128).run().launched() == Lines{"cuBLAS"});
    CHECK(Product(gpu, DType::kBFloat16, 64, 12).run().launched() == Lines{"cuBLAS"});
    for (int shifted = 0; shifted < 3; ++shifted) {
      Product product(gpu);
      Written c = product.caller.written("c", {4096, 128}, DType::kBFloat16);
      TensorView& tensor = shifted == 0 ? product.a : shifted == 1 ? product.b : c;
      tensor.data = tensor.as<char>() + 8;
      CHECK(product.run(Transpose::kNone, &c).launched() == Lines{"cuBLAS"});
      CHECK(product.caller.outputs == Lines{"None"});
    }
  }
}

TEST(hopper_streams_the_weights_of_small_groups) {
  for (const Device& gpu : gpus_served_by(hopper_grid::entries())) {
    Product along_k(gpu, DType::kFloat16, 64, 128, 1024), across_k(gpu, DType::kFloat16, 64, 128, 1024);
    CHECK(along_k.run(Transpose::kB).launches.back().row.starts_with("float16_plain_"));
    CHECK(along_k.caller.scratch_bytes == 0);
    CHECK(across_k.run().launches.back().row.starts_with("float16_kNone_"));
  }
}

TEST(only_hopper_accumulates_without_cublas) {
  for (const Device& gpu : kMadeUpGpus) {
    Product product(gpu);
    const Written c = product.caller.written("c", {8, 64, 128}, DType::kFloat32);
    const RecordedLaunch& last = product.run(Transpose::kA, &c, true).launches.back();
    const bool on_hopper = best(hopper_grid::entries(), gpu.compute_capability, [](const auto&) { return true; });
    CHECK(on_hopper ? last.row.starts_with("bfloat16_kA_kAccumulate_") : last.what == "cuBLAS");
  }
}

TEST(an_empty_product_needs_no_library) {
  CHECK(Product(kA100, DType::kBFloat16, 0, 128).run().launched() == Lines{"a memset"});
  CHECK(Product(kA100, DType::kBFloat16, 64, 128, 0).run().launched() == Lines{"a memset"});
  CHECK(Product(kA100, DType::kBFloat16, 64, 0).run().launched().empty());
}

TEST(only_many_cpu_sizes_are_uploaded) {
  const auto uploads = [](const Device& gpu, int groups, bool on_cpu) {
    std::vector<int32_t> counts(groups, 1);
    Product product(gpu, DType::kBFloat16, 64, 128, groups);
    if (on_cpu) product.sizes = {contiguous_view(counts.data(), {groups}, DType::kInt32, kCpu)};
    return std::ranges::count(product.run().launches, "the upload of batch_sizes", &RecordedLaunch::what);
  };
  for (const Device& gpu : gpus_with_own_kernels()) {
    CHECK(uploads(gpu, 512, true) == 0);
    CHECK(uploads(gpu, 513, false) == 0);
    CHECK(uploads(gpu, 513, true) == 2);
  }
}

}  // namespace
}  // namespace kernel_grid::grouped_gemm
