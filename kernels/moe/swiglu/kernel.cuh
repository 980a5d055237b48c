// SwiGLU, its gradient, and 1 x 128 quantization with or without it, each in one pass over memory. A block walks a
// row, or its share of one, a packet per thread at a time; narrow rows get a warp each.
#pragma once

#include "kernels/moe/swiglu/args.h"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/fp8/float8.cuh"
#include "kernels/shared/swiglu/swiglu.h"

namespace kernel_grid::moe {

// The packet of a row that starts at `column`. Unless `Aligned`, it is moved element by element and may be cut short.
template <class Element, bool Aligned>
struct RowPacket {
  static constexpr int kSize = kPacketElements<Element>;
  using Floats = Packet<float, kSize>;
  int column;
  int width;

  // Zeros beyond the row.
  __device__ Floats load(const Element* row) const {
    if constexpr (Aligned) {
      return load_floats<kSize>(row + column);
    } else {
      Floats floats{};
      for_each_element([&](int i) { floats[i] = to_float(row[column + i]); });
      return floats;
    }
  }

  __device__ void store(Element* row, const Floats& floats) const {
    if constexpr (Aligned) {
      store_floats(row + column, floats);
    } else {
      for_each_element([&](int i) { row[column + i] = from_float<Element>(floats[i]); });
    }
  }

  __device__ void store(Float8* row, const Floats& floats, float multiplier) const {
    if constexpr (Aligned) {
      store_codes<kSize>(row + column, [&](int i) { return floats[i] * multiplier; });
    } else {
      for_each_element([&](int i) { row[column + i] = to_float8(floats[i] * multiplier); });
    }
  }

  template <class Body>
  __device__ void for_each_element(Body body) const {
#pragma unroll
    for (int i = 0; i < kSize; ++i) {
      if (column + i < width) body(i);
    }
  }

  __device__ Floats load_or_zeros(const Element* row) const { return column < width ? load(row) : Floats{}; }

  __device__ Floats scaled_swiglu(const Element* x, float scale) const {
    Floats y{};
    if (column >= width) return y;
    const Floats gates = load(x), values = load(x + width);
#pragma unroll
    for (int i = 0; i < kSize; ++i) y[i] = swiglu(gates[i], values[i]) * scale;
    return y;
  }
};

// The sum over the threads of a row, valid in the first of them.
template <int Threads>
__device__ float sum_over_row(float sum) {
  __shared__ float warp_sums[Threads / 32];
  sum = warp::float_sum(sum);
  if (blockDim.x == 32) return sum;
  if (threadIdx.x % 32 == 0) warp_sums[threadIdx.x / 32] = sum;
  __syncthreads();  // a row wider than a warp has the block to itself, so every thread gets here
  for (int warp = 1; warp < Threads / 32; ++warp) sum += warp_sums[warp];
  return sum;
}

template <class Config, bool Aligned>
__global__ void __launch_bounds__(Config::threads, Aligned ? Config::min_blocks : 0)
    swiglu_kernel(const SwigluArgs args, unsigned blocks_per_row) {
  using Element = typename Config::Element;
  using Part = RowPacket<Element, Aligned>;
  const int64_t row = int64_t{blockIdx.x / blocks_per_row} * blockDim.y + threadIdx.y;
  wait_and_admit_next_kernel();
  if (row >= args.rows) {
    const bool padding = quantizes(Config::work) && row < args.rows + args.padding_rows;
    if (padding && threadIdx.x == 0) args.zero_padding_scales(row);
    return;
  }
  const int width = args.width, step = blocks_per_row * blockDim.x * Part::kSize;
  const Element* x = static_cast<const Element*>(args.x) + row * parts_of_row(Config::work) * width;
  const float scale = args.row_scale(row);
  Part part{static_cast<int>(blockIdx.x % blocks_per_row * blockDim.x + threadIdx.x) * Part::kSize, width};

  if constexpr (Config::work == SwigluWork::kForward) {
    Element* y = static_cast<Element*>(args.output) + row * width;
    for (; part.column < width; part.column += step) part.store(y, part.scaled_swiglu(x, scale));
  } else if constexpr (Config::work == SwigluWork::kBackward) {
    const Element* dy = static_cast<const Element*>(args.upstream) + row * width;
    Element* dx = static_cast<Element*>(args.output) + row * 2 * width;
    float scale_gradient = 0;
    for (; part.column < width; part.column += step) {
      auto gates = part.load(x), values = part.load(x + width);
      const auto upstream = part.load(dy);
#pragma unroll
      for (int i = 0; i < Part::kSize; ++i) {
        const SwigluGradient gradient = swiglu_gradient(gates[i], values[i], scale, upstream[i]);
        gates[i] = gradient.gate;
        values[i] = gradient.value;
        scale_gradient += gradient.scale;
      }
      part.store(dx, gates);
      part.store(dx + width, values);
    }
    if (!args.row_scale_gradients.data) return;
    scale_gradient = sum_over_row<Config::threads>(scale_gradient);
    if (threadIdx.x == 0) args.row_scale_gradients.store(row, scale_gradient);
  } else {
    constexpr int kLanesPerBlock = kScaleBlock / Part::kSize;
    Float8* codes = static_cast<Float8*>(args.output) + row * width;
    // Whole warps stay in the loop, for the shuffles.
    for (const int end = round_up(width, 32 * Part::kSize); part.column < end; part.column += step) {
      const auto y = Config::work == SwigluWork::kQuantize ? part.scaled_swiglu(x, scale) : part.load_or_zeros(x);
      float largest = 0;
#pragma unroll
      for (int i = 0; i < Part::kSize; ++i) largest = larger_magnitude(largest, y[i]);
#pragma unroll
      for (int distance = kLanesPerBlock / 2; distance > 0; distance /= 2) {
        largest = larger_magnitude(largest, __shfl_xor_sync(~0u, largest, distance));
      }
      if (part.column >= width) break;
      const float multiplier = args.rule.multiplier(largest);
      part.store(codes, y, multiplier);
      if (part.column % kScaleBlock == 0) args.store_block_scale(row, part.column / kScaleBlock, 1.0f / multiplier);
    }
  }
}

template <class Config>
cudaError_t launch_swiglu(const SwigluArgs& args, cudaStream_t stream) {
  constexpr int kSize = kPacketElements<typename Config::Element>;
  const auto address = [](const void* data) { return reinterpret_cast<uintptr_t>(data); };
  const bool aligned =
      args.width % kSize == 0 && (address(args.x) | address(args.upstream) | address(args.output)) % kPacketBytes == 0;
  const unsigned lanes = args.width < Config::threads * kSize ? 32 : Config::threads, rows = Config::threads / lanes;
  // Memory is fastest when neighbouring blocks read neighbouring bytes. A sum over the row needs it in one block.
  const bool shares_rows = rows == 1 && !quantizes(Config::work) && !args.row_scale_gradients.data;
  const unsigned blocks_per_row = shares_rows ? ceil_div(args.width, Config::threads * kSize) : 1;
  const LaunchConfig config{.grid = dim3(ceil_div(args.rows + args.padding_rows, rows) * blocks_per_row),
                            .block = dim3(lanes, rows),
                            .stream = stream,
                            .dependent_launch = kCanStartEarly<Config>};
  return aligned ? launch_kernel<swiglu_kernel<Config, true>>(config, args, blocks_per_row)
                 : launch_kernel<swiglu_kernel<Config, false>>(config, args, blocks_per_row);
}

}  // namespace kernel_grid::moe
