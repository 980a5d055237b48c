// The layer for so few tokens that hardly any two share an expert. Nothing is then gained by sorting the pairs, so two
// kernels do it all: one makes each pair's activations, and the other each token's result.
#pragma once

#include "kernels/grouped_gemm/gemv/dot.cuh"
#include "kernels/shared/swiglu/swiglu.h"

namespace kernel_grid::grouped_gemm::gemv {

// Block (pair, i) makes the i-th run of kBlockGates activations.
template <class Config>
__global__ void __launch_bounds__(Config::threads, Config::blocks) up_kernel(const LayerArgs args) {
  using Element = typename Config::Element;
  constexpr int N = kPacketElements<typename Config::Weight>;
  const int pair = blockIdx.x, column = blockIdx.y * kBlockGates, inner = args.down.depth;
  const Element* x = static_cast<const Element*>(args.x) + int64_t{pair / args.slots} * args.up.depth;
  wait_and_admit_next_kernel();
  const int64_t expert = args.ids[pair];
  if (expert < 0 || expert >= args.experts) return;

  float sums[kBlockRows] = {};
#pragma unroll 1
  for (int k = threadIdx.x * N; k < args.up.depth; k += blockDim.x * N) {
    const Strip<Config, kBlockGates> gates(args.up, expert, column, k), values(args.up, expert, inner + column, k);
    // This returns at once. It keeps ptxas from putting some of the loads off until the first have been used.
    wait_for_earlier_kernels();
    const Packet<float, N> activations = load_floats<N>(x + k);
    gates.add_products(activations, 1, sums);
    values.add_products(activations, 1, sums + kBlockGates);
  }
  const float total = block_total<Config>(sums), value = __shfl_down_sync(warp::kAllLanes, total, kBlockGates);
  Element* results = static_cast<Element*>(args.activations) + int64_t{pair} * inner + column;
  if (threadIdx.x < kBlockGates) results[threadIdx.x] = from_float<Element>(swiglu(total, value));
}

// Block (token, i) makes the i-th run of kBlockRows results. It treats the token's pairs as one long row.
//
// It starts only when up_kernel has seen all earlier kernels end, so it may read the arguments of the layer at once.
// Only the activations must wait, and the first weights arrive meanwhile.
template <class Config>
__global__ void __launch_bounds__(Config::threads, Config::blocks) down_kernel(const LayerArgs args) {
  using Element = typename Config::Element;
  constexpr int N = kPacketElements<typename Config::Weight>;
  const int first_pair = blockIdx.x * args.slots, column = blockIdx.y * kBlockRows;
  const unsigned inner = args.down.depth;
  const Element* activations = static_cast<const Element*>(args.activations) + int64_t{first_pair} * inner;

  float sums[kBlockRows] = {};
#pragma unroll 1
  for (unsigned k = threadIdx.x * N; k < args.slots * inner; k += blockDim.x * N) {
    const int pair = first_pair + k / inner;
    const int64_t expert = args.ids[pair];
    if (expert < 0 || expert >= args.experts) continue;
    const Strip<Config, kBlockRows> weights(args.down, expert, column, k % inner);
    const float prob = args.probs.load(pair);
    wait_and_admit_next_kernel();
    weights.add_products(load_floats<N>(activations + k), prob, sums);
  }
  // A thread may have had no pair of this rank.
  wait_and_admit_next_kernel();
  const float total = block_total<Config>(sums);
  Element* results = static_cast<Element*>(args.y) + int64_t{blockIdx.x} * args.down.rows + column;
  if (threadIdx.x < kBlockRows) results[threadIdx.x] = from_float<Element>(total);
}

template <class Config>
cudaError_t launch_layer(const LayerArgs& args, cudaStream_t stream) {
  const dim3 up_grid(args.tokens * args.slots, args.down.depth / kBlockGates);
  const dim3 down_grid(args.tokens, args.down.rows / kBlockRows);
  KERNEL_GRID_CUDA_TRY(launch_kernel<up_kernel<Config>>(blocks_for<Config>(up_grid, args.up.depth, stream), args));
  return launch_kernel<down_kernel<Config>>(blocks_for<Config>(down_grid, args.slots * args.down.depth, stream), args);
}

}  // namespace kernel_grid::grouped_gemm::gemv
