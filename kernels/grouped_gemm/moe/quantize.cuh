// Quantizes rows of activations by 1 x 128, a packet for each thread.
#pragma once

#include "kernels/grouped_gemm/moe/args.h"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/fp8/block_scale.h"
#include "kernels/shared/fp8/float8.cuh"

namespace kernel_grid::grouped_gemm {

struct QuantizedPacket {
  static constexpr int kValues = 8;
  static constexpr int kBlockLanes = kScaleBlock / kValues;  // that share a scale

  uint2 codes;
  float scale;
};

// A whole warp calls it.
template <class Element>
__device__ __forceinline__ QuantizedPacket quantize_packet(const Packet<Element, QuantizedPacket::kValues>& packet) {
  float largest = 0;
#pragma unroll
  for (const Element value : packet.values) largest = larger_magnitude(largest, to_float(value));
#pragma unroll
  for (int distance = 1; distance < QuantizedPacket::kBlockLanes; distance *= 2) {
    largest = larger_magnitude(largest, __shfl_xor_sync(warp::kAllLanes, largest, distance));
  }
  const float multiplier = BlockRule{}.multiplier(largest);
  const auto scaled = [&](int i) { return to_float(packet[i]) * multiplier; };
  const auto word = [&](int i) { return to_float8x4(scaled(i), scaled(i + 1), scaled(i + 2), scaled(i + 3)); };
  return {{word(0), word(4)}, 1 / multiplier};
}

template <class Config>
__global__ void __launch_bounds__(Config::threads) quantize_kernel(const QuantizeArgs args) {
  constexpr int N = QuantizedPacket::kValues;
  const int64_t first = (int64_t{blockIdx.x} * Config::threads + threadIdx.x) * N;
  wait_and_admit_next_kernel();
  Packet<BFloat16, N> packet = {};
  if (first < args.elements) packet = load_packet<N>(static_cast<const BFloat16*>(args.values) + first);
  const QuantizedPacket quantized = quantize_packet(packet);
  if (first >= args.elements) return;
  static_cast<uint2*>(args.codes)[first / N] = quantized.codes;
  if (first % kScaleBlock == 0) args.scales[first / kScaleBlock] = quantized.scale;
}

template <class Config>
cudaError_t launch_quantize(const QuantizeArgs& args, cudaStream_t stream) {
  const dim3 grid(ceil_div(args.elements, Config::threads * QuantizedPacket::kValues));
  return launch_kernel<quantize_kernel<Config>>(
      {.grid = grid, .block = Config::threads, .stream = stream, .dependent_launch = kCanStartEarly<Config>}, args);
}

}  // namespace kernel_grid::grouped_gemm
