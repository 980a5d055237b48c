#include "kernels/grouped_gemm/gmm/plan.h"

#include "kernels/grouped_gemm/gmm/blackwell/blackwell_grid.h"
#include "kernels/grouped_gemm/gmm/hopper/hopper_grid.h"
#include "tools/testing/check.h"

using namespace kernel_grid;
using namespace kernel_grid::grouped_gemm;

alignas(16) static char memory[32];

static GmmProblem problem(int32_t groups = 8) {
  return {DType::kBFloat16, Transpose::kNone, {memory, memory, nullptr, 100, 64, 128}, groups, {100, 128}};
}

static GmmPlan plan(const GmmProblem& problem, int capability = 90, bool sizes_on_gpu = true, bool forced = false) {
  return plan_gmm(problem, sizes_on_gpu, {.compute_capability = capability, .sm_count = 132}, forced);
}

// Calls `check` with each kernel of this build.
static void for_each_entry(auto check) {
  for (const auto& entry : hopper_grid::entries()) check(entry);
  for (const auto& entry : blackwell_grid::entries()) check(entry);
}

TEST(each_kernel_serves_its_gpu_dtype_and_transpose) {
  for_each_entry([](const auto& entry) {
    GmmProblem asked = problem();
    asked.dtype = entry.row.Element == "float16" ? DType::kFloat16 : DType::kBFloat16;
    asked.transpose = entry.row.transpose;
    const GmmPlan chosen = plan(asked, entry.arch.capability);
    CHECK(chosen.route == Route::kCutlass && chosen.variant == entry.name && chosen.launch == entry.launch);
    CHECK(plan(asked, entry.arch.capability, true, /*forced=*/true).route == Route::kCublas);
  });
}

TEST(other_gpus_take_cublas) {
  for (const int capability : {80, 86, 89, 120}) CHECK(plan(problem(), capability).route == Route::kCublas);
}

TEST(unaligned_rows_take_cublas) {
  for (const auto spoil : {
           +[](Matrices& m) { m.a_columns = 60; },
           +[](Matrices& m) { m.c_columns = 12; },
           +[](Matrices& m) { m.a = memory + 8; },
           +[](Matrices& m) { m.b = memory + 2; },
           +[](Matrices& m) { m.c = memory + 4; },
       }) {
    GmmProblem asked = problem();
    spoil(asked.matrices);
    for (const int capability : {90, 100}) CHECK(plan(asked, capability).route == Route::kCublas);
  }
}

TEST(an_empty_product_needs_no_library) {
  CHECK(plan(problem(0), 80).route == Route::kZeros);
  for (const auto size : {&Matrices::rows, &Matrices::a_columns, &Matrices::c_columns}) {
    GmmProblem asked = problem();
    asked.matrices.*size = 0;
    CHECK(plan(asked, 80).route == Route::kZeros);
  }
}

TEST(only_many_cpu_sizes_are_uploaded) {
  for_each_entry([](const auto& entry) {
    const int capability = entry.arch.capability;
    CHECK(plan(problem(512), capability, /*sizes_on_gpu=*/false).upload_bytes == 0);
    CHECK(plan(problem(513), capability, /*sizes_on_gpu=*/true).upload_bytes == 0);
    const GmmPlan uploading = plan(problem(513), capability, /*sizes_on_gpu=*/false);
    CHECK(uploading.upload_bytes >= 513 * sizeof(int32_t) && uploading.workspace_bytes > uploading.upload_bytes);
  });
}
