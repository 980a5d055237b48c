// Copies x into the pieces that the product reads: [tile][chunk][slab][token][128 swizzled bytes].
//
// wgmma takes four adjacent pairs of columns from the four lanes of a group, and those lanes hold the same pair of four
// different runs (strip.cuh). So a chunk's pairs are transposed from [run][pair] to [pair][run].
#pragma once

#include "kernels/gguf/linear/copy.cuh"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/runtime/device/warp.cuh"
#include "kernels/shared/sm90/swizzle.h"

namespace kernel_grid::gguf::hopper {

// Asks for the whole packets among `size` bytes to be brought into L2, with one instruction.
__device__ __forceinline__ void prefetch(const uint8_t* source, int size) {
  const int skipped = -phase_of(source) & (kPacketBytes - 1), whole = (size - skipped) & -kPacketBytes;
  if (whole > 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(source + skipped), "r"(whole));
}

// The product may not start before the kernels ahead of this one have ended, but its first weights can be on their way.
__device__ __forceinline__ void prefetch_weights(const HopperArgs& args, int thread, int threads) {
  const Product& product = args.product;
  const int chunks = ceil_div(product.inputs, kChunkElements);
  for (int i = thread; i < args.prefetch_rows * args.splits; i += threads) {
    const int start = chunks * (i % args.splits) / args.splits * args.chunk_bytes;
    prefetch(product.data + i / args.splits * product.data_stride + start, args.prefetch_bytes);
  }
}

// A warp takes one chunk of one token. The grid is [chunk, tokens].
template <class Config>
__global__ void __launch_bounds__(Config::threads) gguf_linear_arrange_kernel(const HopperArgs args) {
  constexpr int kChunkSlabs = kChunkElements / HopperArgs::kSlabElements;
  const Product& product = args.product;
  const int chunk = blockIdx.x, token = blockIdx.y * (Config::threads / warp::kLanes) + threadIdx.x / warp::kLanes;
  const int tile = token / args.tile_tokens, row = token % args.tile_tokens, pair = warp::lane();
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  prefetch_weights(args, threadIdx.x * gridDim.x * gridDim.y + block, Config::threads * gridDim.x * gridDim.y);
  const uint16_t* const chunk_of_x =
      static_cast<const uint16_t*>(product.x) + token * product.x_stride + chunk * kChunkElements;
  if (token < product.tokens) {
    const int elements = min(kChunkElements, product.inputs - chunk * kChunkElements);
    prefetch_lines(reinterpret_cast<const uint8_t*>(chunk_of_x), elements * sizeof(uint16_t), pair, warp::kLanes);
  }
  wait_and_admit_next_kernel();

  uint32_t words[kRunsPerChunk];
#pragma unroll
  for (int run = 0; run < kRunsPerChunk; ++run) {
    const int within = run * kRunElements + 2 * pair;
    const bool exists = token < product.tokens && chunk * kChunkElements + within < product.inputs;
    words[run] = exists ? chunk_of_x[within] | uint32_t{chunk_of_x[within + 1]} << 16 : 0;
  }
  const int64_t slab = (int64_t{tile} * gridDim.x + chunk) * kChunkSlabs + pair / sm90::kRowVectors;
  uint8_t* const rows = static_cast<uint8_t*>(args.pieces) + slab * args.tile_tokens * sm90::kRowBytes;
  *reinterpret_cast<uint4*>(rows + sm90::swizzled(row, pair % sm90::kRowVectors)) = {words[0], words[1], words[2],
                                                                                     words[3]};
}

template <class Config>
cudaError_t launch_arrange(const HopperArgs& args, cudaStream_t stream) {
  const dim3 grid(ceil_div(args.product.inputs, kChunkElements),
                  args.tiles * args.tile_tokens / (Config::threads / warp::kLanes));
  return launch_kernel<gguf_linear_arrange_kernel<Config>>(
      {.grid = grid, .block = dim3(Config::threads), .stream = stream, .dependent_launch = true}, args);
}

}  // namespace kernel_grid::gguf::hopper
