#include "kernels/grouped_gemm/permute/invert_grid.h"
#include "kernels/grouped_gemm/permute/op.h"
#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid::grouped_gemm {
namespace {

using namespace testing;

constexpr DType kRowTypes[] = {DType::kFloat32, DType::kBFloat16, DType::kFloat16, DType::kFloat8E4M3,
                               DType::kFloat8E5M2};

TEST(permute_sorts_inverts_scatters_and_clears_spare_rows) {
  for (const Device& gpu : gpus_served_by(invert_grid::entries())) {
    RecordingCaller caller(gpu);
    permute(caller, caller.tensor("x", {10, 64}, DType::kFloat8E5M2), caller.tensor("ids", {10, 2}, DType::kInt32), 25);
    CHECK(caller.outputs == Lines{"float8_e5m2 [25, 64]", "int32 [20]"});
    CHECK(caller.steps() ==
          Lines{"the sizing of the sort", "the sort of expert ids", "permute", "the row scatter", "a memset"});
    CHECK(caller.scratch_bytes == 20 * 4);
  }
}

TEST(unpermute_and_its_gradient_have_a_row_for_each_dtype) {
  for (const Device& gpu : gpus_served_by(invert_grid::entries())) {
    for (const DType dtype : kRowTypes) {
      RecordingCaller forward(gpu), backward(gpu);
      const TensorView rows = forward.tensor("rows", {18, 64}, dtype), map = forward.tensor("map", {20}, DType::kInt32);
      const TensorView probs = forward.tensor("probs", {10, 2}, DType::kFloat32);
      unpermute(forward, rows, map, &probs, 10, 2);
      CHECK(forward.outputs == Lines{concat(dtype, " [10, 64]")} && forward.scratch_bytes == 0);
      CHECK(forward.launched() == Lines{concat("unpermute: ", dtype, "_slots_in_flight4")});

      unpermute_backward(backward, backward.tensor("g", {10, 64}, dtype), map, &probs, 2, 18, true, &rows);
      CHECK(backward.outputs == Lines{concat(dtype, " [18, 64]"), "float32 [10, 2]"} && backward.scratch_bytes == 18);
      CHECK(backward.launches.size() == 1 && backward.launches[0].row.starts_with(to_string(dtype)));
    }
  }
}

TEST(a_rank_without_rows_gets_zeros_from_memsets) {
  RecordingCaller forward(kH100), backward(kH100);
  const TensorView rows = forward.tensor("rows", {0, 64}, DType::kFloat32),
                   map = forward.tensor("map", {0}, DType::kInt32);
  const TensorView probs = forward.tensor("probs", {6, 2}, DType::kFloat32);
  unpermute(forward, rows, map, &probs, 6, 2);
  CHECK(forward.outputs == Lines{"float32 [6, 64]"} && forward.launched() == Lines{"a memset"});
  unpermute_backward(backward, backward.tensor("g", {6, 64}, DType::kFloat32), map, &probs, 2, 0, false, &rows);
  CHECK(backward.outputs == Lines{"None", "float32 [6, 2]"} && backward.launched() == Lines{"a memset"});
}

}  // namespace
}  // namespace kernel_grid::grouped_gemm
