#include "kernels/grouped_gemm/gemv/plan.h"

#include "kernels/grouped_gemm/gemv/layer_grid.h"
#include "kernels/grouped_gemm/gemv/product_grid.h"

namespace kernel_grid::grouped_gemm::gemv {

bool suits(int64_t rows, int64_t experts, int64_t widest) {
  // Every row reads its expert's weights, where a kernel with tiles reads them once for all of the expert's rows. With
  // this many experts for each row, few rows meet in one.
  constexpr int64_t kExpertsPerRow = 4;
  // More rows take so long that the quick start and end of these kernels no longer count.
  constexpr int64_t kMaxRows = 32;
  // The blocks of a row lie along the grid's y, which holds 65,535.
  constexpr int64_t kMaxWidth = 65'535 * kBlockGates;
  return rows <= kMaxRows && rows * kExpertsPerRow <= experts && widest <= kMaxWidth;
}

Weights weights_of(Caller& caller, const TensorView& weights, const TensorView* scales) {
  constexpr int kPacketAlignment = 16;
  return {caller.contiguous(weights, kPacketAlignment).data, scales ? caller.contiguous(*scales).as<float>() : nullptr,
          static_cast<int32_t>(weights.shape[1]), static_cast<int32_t>(weights.shape[2])};
}

void launch_product(Caller& caller, DType dtype, const ProductArgs& args) {
  const auto suits = [&](const auto& row) { return row.Weight == to_string(dtype); };
  caller.launch_best("gmm for few rows", product_grid::entries(), suits, args);
}

void launch_layer(Caller& caller, DType dtype, DType weight_dtype, const LayerArgs& args) {
  const auto suits = [&](const auto& row) {
    return row.Element == to_string(dtype) && row.Weight == to_string(weight_dtype);
  };
  caller.launch_best("the layer for few tokens", layer_grid::entries(), suits, args);
}

}  // namespace kernel_grid::grouped_gemm::gemv
