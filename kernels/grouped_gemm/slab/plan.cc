#include "kernels/grouped_gemm/slab/plan.h"

#include "kernels/grouped_gemm/slab/slab_grid.h"

namespace kernel_grid::grouped_gemm::slab {

// The sizes of the groups may be on the GPU, so this goes by their mean. Up to this one, few groups that are drawn
// evenly overflow a narrow tile's 32 rows.
bool groups_are_small(int64_t rows, int64_t groups) {
  constexpr int64_t kMostMeanRows = 20;
  return rows <= kMostMeanRows * groups;
}

bool runs_on(const Device& device) {
  return best(slab_grid::entries(), device.compute_capability, [](const auto&) { return true; }) != nullptr;
}

bool suits_16_bits(int64_t rows, int64_t groups, int64_t columns) {
  return groups_are_small(rows, groups) && columns <= kMaxColumns;
}

Output output_of(const TensorView& c) {
  const OutputType type = c.dtype == DType::kBFloat16  ? OutputType::kBFloat16
                          : c.dtype == DType::kFloat16 ? OutputType::kFloat16
                          : c.dtype == DType::kFloat32 ? OutputType::kFloat32
                                                       : OutputType::kFloat8;
  return {c.data, type, static_cast<int32_t>(c.shape[-1])};
}

RowScales row_scales_of(const TensorView& scales) { return {scales.as<float>(), scales.strides[0], scales.strides[1]}; }

void launch_product(Caller& caller, DType dtype, Product product, Args args) {
  args.multiprocessors = caller.gpu().sm_count;
  const bool is_small = groups_are_small(args.rows, args.sizes.groups);
  // With more rows, the activations and results crowd L2, and weights would leave it before their one use.
  args.streams_weights = is_small;
  const auto suits = [&](const auto& row) {
    return row.Element == to_string(dtype) && row.product == product && (row.cluster == 1) == is_small;
  };
  caller.launch_best(product == Product::kSwiglu ? "gmm with SwiGLU" : "gmm", slab_grid::entries(), suits, args);
}

}  // namespace kernel_grid::grouped_gemm::slab
