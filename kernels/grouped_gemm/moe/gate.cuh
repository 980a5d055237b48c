// SwiGLU apart from the first product: where training keeps its input, where the product cannot apply it, and in the
// backward pass. A block takes one pair.
#pragma once

#include "kernels/grouped_gemm/gmm/groups.cuh"
#include "kernels/grouped_gemm/moe/args.h"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/swiglu/swiglu.h"

namespace kernel_grid::grouped_gemm {

// Autograd may look at the whole gradient of the gates and values, so the rows that no pair owns must be written too.
template <class Config>
__device__ __forceinline__ void zero_if_unowned(const GateArgs& args, int row) {
  int owned = 0;
  for (int expert = warp::lane(); expert < args.routes.experts; expert += kLanes) owned += args.routes.counts[expert];
  if (row < warp::sum(owned)) return;
  const int64_t columns = 2 * int64_t{args.width};
  fill_zero(static_cast<uint16_t*>(args.hidden_gradient) + row * columns, columns, threadIdx.x, Config::threads);
}

template <class Config, bool Backward>
__global__ void __launch_bounds__(Config::threads) gate_kernel(const GateArgs args) {
  using Element = typename Config::Element;
  constexpr int N = kPacketElements<Element>;
  const int64_t row = args.routes.rows[blockIdx.x], width = args.width;
  const float prob = Backward ? args.probs.load(blockIdx.x) : 1;
  float prob_gradient = 0;

  for (int column = threadIdx.x * N; row >= 0 && column < width; column += Config::threads * N) {
    const Element* gate_at = static_cast<const Element*>(args.hidden) + 2 * row * width + column;
    Element* activation_at = static_cast<Element*>(args.activations) + row * width + column;
    Packet<float, N> gates = load_floats<N>(gate_at), values = load_floats<N>(gate_at + width), results, upstream;
    if constexpr (Backward) upstream = load_floats<N>(activation_at);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      results[i] = swiglu(gates[i], values[i]) * prob;
      if constexpr (Backward) {
        const SwigluGradient gradient = swiglu_gradient(gates[i], values[i], prob, upstream[i]);
        gates[i] = gradient.gate, values[i] = gradient.value, prob_gradient += gradient.scale;
      }
    }
    store_floats(activation_at, results);
    if constexpr (Backward) {
      Element* gradient_at = static_cast<Element*>(args.hidden_gradient) + 2 * row * width + column;
      store_floats(gradient_at, gates);
      store_floats(gradient_at + width, values);
    }
  }

  if constexpr (Backward) {
    zero_if_unowned<Config>(args, blockIdx.x);
    constexpr int kWarps = Config::threads / warp::kLanes;
    __shared__ float warp_sums[kWarps];
    const float warp_sum = warp::float_sum(prob_gradient);
    if (warp::lane() == 0) warp_sums[threadIdx.x / warp::kLanes] = warp_sum;
    __syncthreads();
    const float sum = warp::float_sum(warp::lane() < kWarps ? warp_sums[warp::lane()] : 0);
    if (threadIdx.x == 0) args.probs_gradient.store(blockIdx.x, sum);
  }
}

template <class Config>
cudaError_t launch_gate(const GateArgs& args, cudaStream_t stream) {
  const LaunchConfig launch{.grid = dim3(args.routes.pairs()), .block = Config::threads, .stream = stream};
  return args.hidden_gradient ? launch_kernel<gate_kernel<Config, true>>(launch, args)
                              : launch_kernel<gate_kernel<Config, false>>(launch, args);
}

}  // namespace kernel_grid::grouped_gemm
