// Turns FP8 operands into 16-bit ones, for GPUs whose tensor cores we do not use in FP8, and converts the results.
#pragma once

#include "kernels/grouped_gemm/decode/args.h"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/shared/fp8/block_scale.h"
#include "kernels/shared/fp8/float8.cuh"

namespace kernel_grid::grouped_gemm {

inline constexpr int kDecodeCodes = kPacketBytes;  // for each thread

template <class Config>
__global__ void __launch_bounds__(Config::threads) decode_kernel(const DecodeArgs args) {
  const int64_t index = int64_t{blockIdx.x} * Config::threads + threadIdx.x, row_packets = args.columns / kDecodeCodes;
  if (index >= args.rows * row_packets) return;
  // Neighbouring threads write neighbouring results.
  const bool transposed = args.decoding == Decoding::kTransposedRows;
  const int64_t row = transposed ? index % args.rows : index / row_packets;
  const int64_t column = (transposed ? index / args.rows : index % row_packets) * kDecodeCodes;
  if (args.group_sizes.data != nullptr && args.group_sizes[row / args.group_rows] <= 0) return;

  const int64_t block = column / kScaleBlock, line = args.decoding == Decoding::kBlocks ? row / kScaleBlock : row;
  const float scale = args.scales[transposed ? block * args.rows + line : line * (args.columns / kScaleBlock) + block];
  const int64_t first = row * args.columns + column;
  const auto pairs = load_packet<kDecodeCodes / 2>(static_cast<const uint16_t*>(args.codes) + first / 2);
  Packet<float, kDecodeCodes> values;
#pragma unroll
  for (int i = 0; i < kDecodeCodes; i += 2) {
    const float2 pair = from_float8x2(pairs[i / 2]);
    values[i] = pair.x * scale, values[i + 1] = pair.y * scale;
  }

  const auto store = [&]<class T>(T* target) {
    if (!transposed) return store_floats(target + first, values);
#pragma unroll
    for (int i = 0; i < kDecodeCodes; ++i) target[(column + i) * args.rows + row] = from_float<T>(values[i]);
  };
  args.target.dtype == DType::kFloat16 ? store(static_cast<Float16*>(args.target.data))
                                       : store(static_cast<BFloat16*>(args.target.data));
}

template <class Config>
__global__ void __launch_bounds__(Config::threads) convert_kernel(const ConvertArgs args) {
  const int64_t i = int64_t{blockIdx.x} * Config::threads + threadIdx.x;
  if (i < args.elements) args.target.store(i, args.source.load(i) + (args.accumulate ? args.target.load(i) : 0));
}

template <class Config>
LaunchConfig one_thread_each(int64_t items, cudaStream_t stream) {
  return {.grid = dim3(ceil_div(items, Config::threads)), .block = Config::threads, .stream = stream};
}

template <class Config>
cudaError_t launch_decode(const DecodeArgs& args, cudaStream_t stream) {
  return launch_kernel<decode_kernel<Config>>(one_thread_each<Config>(args.rows * args.columns / kDecodeCodes, stream),
                                              args);
}

template <class Config>
cudaError_t launch_convert(const ConvertArgs& args, cudaStream_t stream) {
  return launch_kernel<convert_kernel<Config>>(one_thread_each<Config>(args.elements, stream), args);
}

}  // namespace kernel_grid::grouped_gemm
