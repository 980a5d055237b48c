#pragma once

#include "kernels/grouped_gemm/gmm/hopper/storage.cuh"
#include "kernels/shared/sm90/wgmma.cuh"

namespace kernel_grid::grouped_gemm::hopper {

constexpr int kMmaK = kTileK / sm90::kSteps;

// Starts adding one block of the product to a warpgroup's sums. Only a ragged k has steps to skip.
template <class Config, int Sums, class Element>
__device__ __forceinline__ void start_block(float (&sums)[Sums], const Element* m_operand, const Element* n_operand,
                                            int first_step) {
  using sm90::Order;
  const sm90::Operand<Config::transpose == Transpose::kB ? Order::kAlongK : Order::kAcrossK> m(m_operand);
  const sm90::Operand<kRaggedK<Config> ? Order::kAcrossK : Order::kAlongK> n(n_operand);
  if constexpr (kRaggedK<Config>) {
    // ptxas allows no branch inside a batch, so each step is one.
#pragma unroll 1
    for (int step = first_step; step < sm90::kSteps; ++step) sm90::start_products<Element, 1>(sums, m, n, true, step);
  } else {
    sm90::start_products<Element>(sums, m, n, true);
  }
}

}  // namespace kernel_grid::grouped_gemm::hopper
