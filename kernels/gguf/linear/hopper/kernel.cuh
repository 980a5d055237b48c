// The product for many tokens on sm_90a. Weights are decoded straight into the registers from which wgmma takes its
// left operand. Every warp does the same job, and while one warpgroup decodes, the tensor cores work for the others.
//
// x comes in the pieces that arrange.cuh has made. Shared memory holds the codebook, the ring of pieces, the weights
// [strip][stage], and the ring's barriers.
#pragma once

#include "kernels/gguf/linear/hopper/pieces.cuh"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/shared/gguf_formats/all.h"

namespace kernel_grid::gguf::hopper {

inline constexpr int kChunkPieces = kChunkElements / HopperArgs::kPieceElements;

// A warp's sums for a tile.
template <class Element, int MaxTokens>
struct TileSums {
  float sums[MaxTokens / 2] = {};

  // Calls store(t, sum of row 2g, sum of row 2g + 1) for each of this lane's tokens 2q + t that is below `tokens`.
  template <class Store>
  __device__ __forceinline__ void for_each(int tokens, Store store) const {
#pragma unroll
    for (int i = 0; i < MaxTokens / 4; ++i) {
      const int token = i / 2 * 8 + i % 2, even = i / 2 * 4 + i % 2;
      if (token < tokens - 2 * lane_run()) store(token, sums[even], sums[even + 2]);
    }
  }
};

// `outputs` is even, so a lane's two rows are one aligned store.
template <class Element, int Tokens>
__device__ __forceinline__ void write_sums(const HopperArgs& args, const TileSums<Element, Tokens>& sums, float unit,
                                           int tile, int row) {
  const Product& product = args.product;
  if (row >= product.outputs) return;
  const int first_token = tile * args.tile_tokens, tokens = min(args.tile_tokens, int(product.tokens) - first_token);
  const int64_t first = int64_t{first_token + 2 * lane_run()} * product.outputs + row;
  if (args.splits > 1) {
    float* out = args.partial_sums + blockIdx.y * product.tokens * product.outputs + first;
    sums.for_each(tokens, [&](int token, float even, float odd) {
      *reinterpret_cast<float2*>(out + int64_t{token} * product.outputs) = {even * unit, odd * unit};
    });
  } else {
    Element* out = static_cast<Element*>(product.out) + first;
    const float even_bias = product.bias_of(row), odd_bias = product.bias_of(row + 1);
    sums.for_each(tokens, [&](int token, float even, float odd) {
      *reinterpret_cast<uint32_t*>(out + int64_t{token} * product.outputs) =
          round_pair<Element>(fmaf(even, unit, even_bias), fmaf(odd, unit, odd_bias));
    });
  }
}

// Neighbouring blocks take the same rows for different tiles, and so share the weights in L2. y is the split.
template <class Config, class Element, int Tokens>
__global__ void __launch_bounds__((Tokens == HopperArgs::kWideTile ? Config::max_wide_warps : Config::max_warps) *
                                      warp::kLanes,
                                  1) gguf_linear_hopper_kernel(const __grid_constant__ HopperArgs args) {
  using F = typename Config::Format;
  constexpr int kBatch = OctetBatch<F, Element>::kOctets;
  constexpr bool kIsWide = Tokens == HopperArgs::kWideTile;
  static_assert(kBatch * kChunkPieces == kRunOctets, "a batch of weights meets one piece of x");
  static_assert(kCodebookBytes<F> % sm90::kBoxAlignment == 0, "the pieces follow the codebook");
  const Product& product = args.product;
  const int tile = blockIdx.x % args.tiles, chunks = ceil_div(product.inputs, kChunkElements);
  const int strip_row = (blockIdx.x / args.tiles * args.strips + warp::index()) * kStripRows;
  const int begin = chunks * blockIdx.y / args.splits, end = chunks * (blockIdx.y + 1) / args.splits;

  const int tile_tokens = kIsWide ? Tokens : args.tile_tokens;
  const int piece_bytes = tile_tokens * HopperArgs::kPieceElements * sizeof(uint16_t),
            ring_bytes = kStages * Strip<F>::kBytes;
  const int piece_ring = warp::broadcast(shared_memory_start() + kCodebookBytes<F>, 0);
  const int all_weights = piece_ring + args.piece_stages * piece_bytes;
  const int weight_ring = all_weights + warp::index() * ring_bytes;
  const auto* source =
      static_cast<const uint8_t*>(args.pieces) + int64_t{tile * chunks + begin} * kChunkPieces * piece_bytes;
  PieceRing pieces(args, piece_bytes, all_weights + args.strips * ring_bytes, piece_ring, source,
                   (end - begin) * kChunkPieces);
  copy_codebook<F>();

  const Strip<F> strip(product, product.data, strip_row);
  // The weights need not wait for the kernel that arranges x: it lets this one start only when all before it has ended.
#pragma unroll 1
  for (int stage = 0; stage < kStages; ++stage) {
    if (begin + stage < end) strip.copy(begin + stage, weight_ring + stage * Strip<F>::kBytes);
    commit_copies();
  }
  wait_and_admit_next_kernel();
  if (threadIdx.x == 0) pieces.start();
  if (kCodebookBytes<F> > 0) wait_for_copies<kStages - 1>();
  __syncthreads();

  TileSums<Element, Tokens> sums;
  pin(sums.sums);
  int chunk = begin, stage = 0;
#pragma unroll 1
  do {
    const int weights = weight_ring + stage * Strip<F>::kBytes;
    wait_for_copies<kStages - 1>();
    const Run<F> runs[] = {strip.run(chunk, weights, 0), strip.run(chunk, weights, 1)};
#pragma unroll
    for (int first = 0; first < kRunOctets; first += kBatch) {
      const OctetBatch<F, Element> batch(runs, first);
      wait_for_products();
      if (first > 0 || chunk > begin) pieces.release();
      Fragments weights[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        weights[i] = batch.fragments(i);
        pin(weights[i]);
      }
      const sm90::Operand<> piece = pieces.acquire();
      if (!kIsWide && tile_tokens == HopperArgs::kSmallTile) {
        start_products<Element, HopperArgs::kSmallTile>(sums.sums, weights, piece);
      } else {
        start_products<Element, Tokens>(sums.sums, weights, piece);
      }
    }
    __syncwarp();
    if (chunk + kStages < end) strip.copy(chunk + kStages, weights);
    commit_copies();
    stage = stage + 1 == kStages ? 0 : stage + 1;
  } while (++chunk < end);
  wait_for_products();
  pin(sums.sums);
  write_sums(args, sums, kSumUnit<F, Element>, tile, strip_row + 2 * lane_group());
}

template <class Config>
cudaError_t launch_linear(const HopperArgs& args, cudaStream_t stream) {
  const LaunchConfig config{
      .grid = dim3(args.tiles * ceil_div(args.product.outputs, args.strips * kStripRows), args.splits),
      .block = dim3(args.strips * warp::kLanes),
      .shared_bytes = static_cast<size_t>(args.shared_bytes),
      .stream = stream,
      .dependent_launch = true};
  const auto launch = [&]<class Element>(Element) {
    return args.tile_tokens < HopperArgs::kWideTile
               ? launch_kernel<gguf_linear_hopper_kernel<Config, Element, HopperArgs::kMediumTile>>(config, args)
               : launch_kernel<gguf_linear_hopper_kernel<Config, Element, HopperArgs::kWideTile>>(config, args);
  };
  return args.product.dtype == DType::kFloat16 ? launch(Float16{}) : launch(BFloat16{});
}

}  // namespace kernel_grid::gguf::hopper
