#include "kernels/grouped_gemm/sinkhorn/op.h"
#include "kernels/grouped_gemm/sinkhorn/sinkhorn_grid.h"
#include "kernels/runtime/testing/recording_caller.h"
#include "tools/testing/check.h"

namespace kernel_grid::grouped_gemm {
namespace {

using namespace testing;

RecordingCaller record(const Device& gpu, int64_t rows, int refusals = 0) {
  RecordingCaller caller(gpu);
  caller.clusters_to_refuse = refusals;
  sinkhorn(caller, caller.written("cost", {rows, 8}, DType::kFloat32), 1e-4, 100);
  CHECK(caller.outputs.empty() && caller.launches.size() == 1);
  return caller;
}

TEST(a_large_matrix_gets_a_cluster_where_the_code_has_them) {
  for (const Device& gpu : gpus_served_by(sinkhorn_grid::entries())) {
    const RecordingCaller caller = record(gpu, 4096);
    const int blocks = caller.launches[0].arch.starts_with("sm_8") ? 1 : 8;
    CHECK(caller.launches[0].row == concat("blocks", blocks, "_threads1024"));
    CHECK(caller.scratch_bytes == 4 * (4096 + 3 * blocks * 8));
    CHECK(record(gpu, 64).launches[0].row == "blocks1_threads1024");
  }
}

TEST(one_block_does_the_work_if_the_driver_refuses_the_cluster) {
  for (const Device& gpu : gpus_served_by(sinkhorn_grid::entries())) {
    if (gpu.max_cluster_size > 1) CHECK(record(gpu, 4096, 2).launches[0].row == "blocks1_threads1024");
  }
}

}  // namespace
}  // namespace kernel_grid::grouped_gemm
