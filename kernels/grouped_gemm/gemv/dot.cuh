// Dot products of a few rows of weights with one row of activations, on the ordinary cores.
//
// The threads of a block divide k among them, in packets of 16 bytes of weights. A thread loads its packet of every row
// straight into registers, so there is no pipeline to set up before the first load or to drain after the last.
#pragma once

#include "kernels/grouped_gemm/gemv/args.h"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/fp8/block_scale.h"
#include "kernels/shared/fp8/float8.cuh"

namespace kernel_grid::grouped_gemm::gemv {

template <class T>
inline constexpr bool kIsFloat8 = std::is_same_v<T, Float8>;

// The values of a packet, before any scale.
template <class T>
__device__ __forceinline__ Packet<float, kPacketElements<T>> unpack(uint4 packet) {
  const uint32_t words[] = {packet.x, packet.y, packet.z, packet.w};
  Packet<float, kPacketElements<T>> values;
#pragma unroll
  for (int i = 0; i < kPacketBytes / 2; ++i) {
    const auto half = static_cast<uint16_t>(words[i / 2] >> i % 2 * 16);
    if constexpr (kIsFloat8<T>) {
      const float2 pair = from_float8x2(half);
      values[2 * i] = pair.x, values[2 * i + 1] = pair.y;
    } else {
      values[i] = to_float(T{half});
    }
  }
  return values;
}

// Weights are read once, so they need no place in L1, where the activations are.
__device__ __forceinline__ uint4 load_once(const void* source) {
  uint4 packet;
  asm volatile("ld.global.nc.L1::no_allocate.v4.b32 {%0, %1, %2, %3}, [%4];"
               : "=r"(packet.x), "=r"(packet.y), "=r"(packet.z), "=r"(packet.w)
               : "l"(source));
  return packet;
}

// One packet from each of `Rows` adjacent rows of weights.
template <class Config, int Rows>
class Strip {
  using Weight = typename Config::Weight;
  static constexpr int N = kPacketElements<Weight>;

 public:
  // `row` is a multiple of Rows, so that all the rows have the same scale.
  __device__ __forceinline__ Strip(const Weights& weights, int expert, int row, unsigned k) {
    const uint64_t first = int64_t{expert} * weights.rows + row;
    const Weight* source = static_cast<const Weight*>(weights.data) + first * weights.depth + k;
#pragma unroll
    for (int i = 0; i < Rows; ++i, source += weights.depth) packets_[i] = load_once(source);
    if constexpr (kIsFloat8<Weight>) {
      scale_ = weights.scales[first / kScaleBlock * (weights.depth / kScaleBlock) + k / kScaleBlock];
    }
  }

  // Adds each row's dot product with the activations, times `factor`, to one of the sums.
  __device__ __forceinline__ void add_products(const Packet<float, N>& activations, float factor, float* sums) const {
#pragma unroll
    for (int row = 0; row < Rows; ++row) {
      const Packet<float, N> weights = unpack<Weight>(packets_[row]);
      float dot = weights[0] * activations[0];
#pragma unroll
      for (int i = 1; i < N; ++i) dot += weights[i] * activations[i];
      sums[row] += dot * (scale_ * factor);
    }
  }

 private:
  uint4 packets_[Rows];
  float scale_ = 1;
};

// Adds up the threads' sums, always in the same order. Thread i gets the total of row i. The whole block calls it.
template <class Config>
__device__ __forceinline__ float block_total(float (&sums)[kBlockRows]) {
  __shared__ float warp_totals[Config::threads / warp::kLanes][kBlockRows];
  // In each step a lane gives half of its rows to another lane, and gets that lane's share of the other half.
#pragma unroll
  for (int half = kBlockRows / 2; half > 0; half /= 2) {
    const bool keeps_upper = warp::lane() & half;
#pragma unroll
    for (int i = 0; i < half; ++i) {
      const float given = keeps_upper ? sums[i] : sums[half + i], kept = keeps_upper ? sums[half + i] : sums[i];
      sums[i] = kept + __shfl_xor_sync(warp::kAllLanes, given, half);
    }
  }
#pragma unroll
  for (int distance = kBlockRows; distance < warp::kLanes; distance *= 2) {
    sums[0] += __shfl_xor_sync(warp::kAllLanes, sums[0], distance);
  }
  if (warp::lane() < kBlockRows) warp_totals[threadIdx.x / warp::kLanes][warp::lane()] = sums[0];
  __syncthreads();
  float total = 0;
  if (threadIdx.x < kBlockRows) {
    for (int i = 0; i < blockDim.x / warp::kLanes; ++i) total += warp_totals[i][threadIdx.x];
  }
  return total;
}

// Blocks with as few warps as cover `depth` in the fewest rounds. Blocks that are adjacent along x have the same rows
// of weights, so that where two have the same expert, one finds them in L2.
template <class Config>
LaunchConfig blocks_for(dim3 grid, int64_t depth, cudaStream_t stream) {
  const int64_t warp_packets = ceil_div(depth, kPacketElements<typename Config::Weight> * warp::kLanes);
  const int64_t rounds = ceil_div(warp_packets, Config::threads / warp::kLanes);
  return {.grid = grid,
          .block = dim3(ceil_div(warp_packets, rounds) * warp::kLanes),
          .stream = stream,
          .dependent_launch = kCanStartEarly<Config>};
}

}  // namespace kernel_grid::grouped_gemm::gemv
