// The direct product: one launch, no scratch memory, any format, dtype and alignment.
//
// A block has `teams` teams of `strips` warps. The teams divide the columns among them, chunk by chunk. Each warp of a
// team copies its own strip of weights into a ring of stages, and the team shares the chunk of x. At the end the
// teams' sums are added in a fixed order, so the same call always gives the same bytes.
//
// Shared memory holds the codebook, then the weights [team][strip][stage], then x [team][stage][token].
#pragma once

#include "kernels/gguf/linear/sums.cuh"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/shared/gguf_formats/all.h"

namespace kernel_grid::gguf {

// Barrier 0 is that of the whole block.
__device__ __forceinline__ void sync_team(int team, int warps) {
  asm volatile("bar.sync %0, %1;" ::"r"(1 + team), "r"(warps * warp::kLanes) : "memory");
}

// Adds the bias and the teams' sums of one strip, which lie at `sums` as [token][team][row]. The strip's warps, one
// from each team, divide the tokens among them. A lane takes two rows.
template <class Element>
__device__ __forceinline__ void write_outputs(const DirectArgs& args, const TokenTile<Element>& tile,
                                              const float2* sums, float unit, int team, int strip_row) {
  constexpr int kTokenLanes = kStripRows / 2, kWarpTokens = warp::kLanes / kTokenLanes;
  const Product& product = args.product;
  const int pair = warp::lane() % kTokenLanes, row = strip_row + 2 * pair, last_row = product.outputs - 1;
  const float2 bias{product.bias_of(min(row, last_row)), product.bias_of(min(row + 1, last_row))};
#pragma unroll 1
  for (int first = team * kWarpTokens; first < tile.count(); first += args.teams * kWarpTokens) {
    const int index = first + warp::lane() / kTokenLanes;
    Element* out = static_cast<Element*>(product.out) + int64_t{tile.token(index)} * product.outputs + row;
    if (index >= tile.count()) continue;
    const float2* parts = sums + index * args.teams * kTokenLanes + pair;
    float2 total{0, 0};
#pragma unroll
    for (int i = 0; i < DirectArgs::kMaxTeams; ++i) {
      const float2 part = i < args.teams ? parts[i * kTokenLanes] : float2{0, 0};
      total = {total.x + part.x, total.y + part.y};
    }
    if (row <= last_row) out[0] = from_float<Element>(fmaf(total.x, unit, bias.x));
    if (row < last_row) out[1] = from_float<Element>(fmaf(total.y, unit, bias.y));
  }
}

// Neighbouring blocks take the same rows for different tiles, and so share the weights in L2.
template <class Config, class Element>
__global__ void __launch_bounds__(Config::max_warps* warp::kLanes, 1) gguf_linear_kernel(const DirectArgs args) {
  using F = typename Config::Format;
  const Product& product = args.product;
  const int team = warp::index() / args.strips, member = warp::index() % args.strips;
  const int strip_row = (blockIdx.x / args.tiles * args.strips + member) * kStripRows;

  copy_codebook<F>();
  // L2 is coherent, so a prefetch is safe even if the kernel before this one is still writing the weights.
  if (team == 0 && warp::lane() < kStripRows && strip_row + warp::lane() < product.outputs) {
    prefetch(product.data + (strip_row + warp::lane()) * product.data_stride, args.prefetch_bytes);
  }
  // Without experts, what follows reads no memory, and so may also be done early.
  if (product.ids.data) wait_for_earlier_kernels();

  const TokenTile<Element> tile(args, blockIdx.x % args.tiles);
  const int expert = tile.count() > 0 ? product.expert_of(tile.token(0)) : product.experts;
  const int chunks = expert < product.experts ? ceil_div(product.inputs, kChunkElements) : 0;
  const Strip<F> strip(product, product.data + expert * product.expert_stride, strip_row);

  const int x_bytes = args.tile_tokens * TokenLayout<Element>::kPitch;
  const int shared = keep(shared_memory_start()), rings = shared + kCodebookBytes<F>;
  const int first_weights = keep(rings + warp::index() * args.stages * Strip<F>::kBytes);
  const int first_x = keep(rings + args.stages * (args.teams * args.strips * Strip<F>::kBytes + team * x_bytes));

  Sums<Element> sums(tile.count());
  wait_and_admit_next_kernel();
  // The first rounds only fill the ring. No team is without a chunk, unless all are.
  const int lead = args.stages * args.teams;
#pragma unroll 1
  for (int chunk = team - lead, stage = 0; chunk < chunks; chunk += args.teams) {
    const int weights = first_weights + stage * Strip<F>::kBytes, x = first_x + stage * x_bytes;
    if (chunk >= 0) {
      wait_for_oldest_of(args.stages);
      if (kCodebookBytes<F> > 0 && chunk == team) __syncthreads();
      sync_team(team, args.strips);
      const Run<F> runs[] = {strip.run(chunk, weights, 0), strip.run(chunk, weights, 1)};
      sums.add(runs, x);
    }
    if (chunk + lead < chunks) {
      __syncwarp();
      strip.copy(chunk + lead, weights);
      if (chunk >= 0) sync_team(team, args.strips);
      tile.copy(chunk + lead, x, member, args.strips);
    }
    commit_copies();
    stage = stage + 1 == args.stages ? 0 : stage + 1;
  }

  // The sums take the place of the rings, and of a codebook that may still be on its way if there were no chunks.
  wait_for_oldest_of(1);
  __syncthreads();
  const int token_pairs = args.teams * (kStripRows / 2);
  float2* const strip_sums = &shared_at<float2>(shared) + member * args.tile_tokens * token_pairs;
  sums.for_each([&](int token, float2 pair) {
    if (token < tile.count()) strip_sums[token * token_pairs + team * (kStripRows / 2) + lane_group()] = pair;
  });
  __syncthreads();
  write_outputs(args, tile, strip_sums, kSumUnit<F, Element>, team, strip_row);
}

template <class Config>
cudaError_t launch_linear(const DirectArgs& args, cudaStream_t stream) {
  const LaunchConfig config{.grid = dim3(args.tiles * ceil_div(args.product.outputs, args.strips * kStripRows)),
                            .block = dim3(args.teams * args.strips * warp::kLanes),
                            .shared_bytes = static_cast<size_t>(args.shared_bytes),
                            .stream = stream,
                            .dependent_launch = kCanStartEarly<Config>};
  switch (args.product.dtype) {
    case DType::kFloat16:
      return launch_kernel<gguf_linear_kernel<Config, Float16>>(config, args);
    case DType::kBFloat16:
      return launch_kernel<gguf_linear_kernel<Config, BFloat16>>(config, args);
    default:
      return launch_kernel<gguf_linear_kernel<Config, float>>(config, args);
  }
}

}  // namespace kernel_grid::gguf
