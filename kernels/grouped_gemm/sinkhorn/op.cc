#include "kernels/grouped_gemm/sinkhorn/op.h"

#include "kernels/grouped_gemm/sinkhorn/sinkhorn_grid.h"

namespace kernel_grid::grouped_gemm {
namespace {

// A block needs about this many elements to pay for the cluster's barrier.
constexpr int64_t kElementsPerBlock = 2048;

}  // namespace

void sinkhorn(Caller& caller, const Written& cost, double tolerance, int64_t max_iters) {
  check_dtype(cost, {DType::kFloat32});
  check_ndim(cost, 2);
  check_contiguous(cost);
  require(max_iters >= 1, "max_iters must be at least 1, got ", max_iters);
  check_on_gpu(cost);
  if (cost.numel() == 0) return;

  const int64_t rows = cost.shape[0], columns = cost.shape[1];
  caller.with_clusters([&](const Device& device) {
    // The grid lists larger clusters first, and the first row that is accepted wins.
    const int64_t most_blocks = std::clamp<int64_t>(cost.numel() / kElementsPerBlock, 1, device.max_cluster_size);
    const auto fits = [&](const sinkhorn_grid::Row& row) { return row.blocks <= most_blocks; };
    const auto& entry = caller.choose("sinkhorn", sinkhorn_grid::entries(), fits);
    const TensorView scratch =
        caller.new_scratch({sinkhorn_workspace_floats(rows, columns, entry.row.blocks)}, DType::kFloat32);
    caller.launch(
        "sinkhorn", entry,
        SinkhornArgs{cost.as<float>(), rows, columns, static_cast<float>(tolerance), max_iters, scratch.as<float>()});
  });
}

}  // namespace kernel_grid::grouped_gemm
