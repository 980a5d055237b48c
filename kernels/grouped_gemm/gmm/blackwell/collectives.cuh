#pragma once

#include <cute/tensor.hpp>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/group_array_problem_shape.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include "kernels/grouped_gemm/gmm/params.h"

namespace kernel_grid::grouped_gemm::blackwell {

constexpr int kClusterBlocks = 2;

// CUTLASS's grouped GEMM for tcgen05, with each MMA spread over a pair of blocks.
template <class Config>
struct Collectives {
  using Element = typename Config::Element;
  using RowMajor = cutlass::layout::RowMajor;
  using ColumnMajor = cutlass::layout::ColumnMajor;
  using LayoutA = std::conditional_t<Config::transpose == Transpose::kA, ColumnMajor, RowMajor>;
  using LayoutB = std::conditional_t<Config::transpose == Transpose::kB, ColumnMajor, RowMajor>;
  using TileShape = cute::Shape<cute::Int<Config::tile_m>, cute::Int<Config::tile_n>, cute::_64>;
  using ClusterShape = cute::Shape<cute::Int<kClusterBlocks>, cute::_1, cute::_1>;
  static constexpr int kAlignment = 16 / sizeof(Element);

  using Epilogue = typename cutlass::epilogue::collective::CollectiveBuilder<
      cutlass::arch::Sm100, cutlass::arch::OpClassTensorOp, TileShape, ClusterShape,
      cutlass::epilogue::collective::EpilogueTileAuto, float, float, void, RowMajor*, kAlignment, Element, RowMajor*,
      kAlignment, cutlass::epilogue::PtrArrayTmaWarpSpecialized2Sm>::CollectiveOp;

  using Mainloop = typename cutlass::gemm::collective::CollectiveBuilder<
      cutlass::arch::Sm100, cutlass::arch::OpClassTensorOp, Element, LayoutA*, kAlignment, Element, LayoutB*,
      kAlignment, float, TileShape, ClusterShape,
      cutlass::gemm::collective::StageCountAutoCarveout<sizeof(typename Epilogue::SharedStorage)>,
      cutlass::gemm::KernelPtrArrayTmaWarpSpecialized2SmSm100>::CollectiveOp;

  using Kernel = cutlass::gemm::kernel::GemmUniversal<cutlass::gemm::GroupProblemShape<cute::Shape<int, int, int>>,
                                                      Mainloop, Epilogue>;
};

template <class Config>
using Kernel = typename Collectives<Config>::Kernel;

}  // namespace kernel_grid::grouped_gemm::blackwell
