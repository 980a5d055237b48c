#include "kernels/grouped_gemm/sinkhorn/sinkhorn.h"

#include "kernels/grouped_gemm/sinkhorn/sinkhorn_grid.h"
#include "kernels/runtime/host/checks.h"
#include "kernels/runtime/host/launch_best.h"

namespace kernel_grid::grouped_gemm {
namespace {

// A block needs about this many elements to pay for the cluster's barrier.
constexpr int64_t kElementsPerBlock = 2048;

int most_blocks(const TensorView& cost) {
  int blocks = 1;
  for (const auto& entry : sinkhorn_grid::entries()) {
    if (entry.row.blocks * kElementsPerBlock <= cost.numel()) blocks = std::max(blocks, entry.row.blocks);
  }
  return blocks;
}

}  // namespace

size_t check_sinkhorn(const TensorView& cost, int64_t max_iters) {
  check_dtype(cost, {DType::kFloat32});
  check_ndim(cost, 2);
  check_contiguous(cost);
  require(max_iters >= 1, "max_iters must be at least 1, got ", max_iters);
  check_on_gpu(cost);
  if (cost.numel() == 0) return 0;
  return sinkhorn_workspace_floats(cost.shape[0], cost.shape[1], most_blocks(cost)) * sizeof(float);
}

void sinkhorn(const TensorView& cost, double tolerance, int64_t max_iters, void* workspace, void* stream) {
  if (cost.numel() == 0) return;
  const SinkhornArgs args{cost.as<float>(), cost.shape[0],
                          cost.shape[1],    static_cast<float>(tolerance),
                          max_iters,        static_cast<float*>(workspace)};
  // The grid lists larger clusters first, and the first row that is accepted wins.
  const auto accept = [blocks = most_blocks(cost)](const sinkhorn_grid::Row& row) { return row.blocks <= blocks; };
  launch_best("sinkhorn", sinkhorn_grid::entries(), accept, args, cost.device, stream);
}

}  // namespace kernel_grid::grouped_gemm
