// The direct product: one launch, no scratch memory, any format, dtype and alignment.
//
// A block has `teams` teams of `strips` warps. The teams divide the block's columns among them, chunk by chunk. Each
// warp copies its own weights into a ring of stages, and waits for no other while it works through a panel of x. Few
// tokens fit one panel. At the end the sums are added in a fixed order, so the same call always gives the same bytes.
//
// Shared memory holds the codebook, then the weights [team][strip][stage], then one or two panels [chunk][token].
#pragma once

#include "kernels/gguf/linear/outputs.cuh"
#include "kernels/gguf/linear/sums.cuh"
#include "kernels/runtime/device/dependent_launch.cuh"
#include "kernels/runtime/device/launch.cuh"
#include "kernels/shared/gguf_formats/all.h"

namespace kernel_grid::gguf {

// Asks for a block's first weights, and for its share of x, to be brought into L2. L2 is coherent, so this is safe even
// if the kernel before this one is still writing them.
template <Format F, class Element>
__device__ __forceinline__ void prefetch_operands(const DirectArgs& args, const WarpPlace& place, int first_chunk) {
  const Product& product = args.product;
  // Every block waits for x, which would otherwise come from memory panel by panel, and behind the weights.
  if (threadIdx.x < min(product.tokens, int64_t{warp::kLanes}) && args.x_prefetch_bytes > 0) {
    const auto* row = static_cast<const Element*>(product.x) + threadIdx.x * product.x_stride;
    const int64_t start = int64_t{blockIdx.x} * args.x_prefetch_bytes, size = product.inputs * sizeof(Element);
    const int bytes = max(min(size - start, int64_t{args.x_prefetch_bytes}), int64_t{0});
    prefetch_lines(reinterpret_cast<const uint8_t*>(row) + start, bytes, 0, 1);
  }
  // Each row has two lanes in each team.
  constexpr int kRowLanes = warp::kLanes / kStripRows;
  if (const int row = place.row + warp::lane() % kStripRows; row < product.outputs) {
    prefetch_lines(product.data + row * product.data_stride + first_chunk * Strip<F>::kChunkBytes, args.prefetch_bytes,
                   place.team * kRowLanes + warp::lane() / kStripRows, args.teams * kRowLanes);
  }
}

// Neighbouring clusters take the same rows for different tiles, and so share the weights in L2.
template <class Config, class Element>
__global__ void __launch_bounds__(Config::max_warps* warp::kLanes, 1) gguf_linear_kernel(const DirectArgs args) {
  using F = typename Config::Format;
  constexpr int kRingBytes = kStages * Strip<F>::kBytes;
  static_assert(kStages == 2, "a warp's two stages, like the two panels, take turns");
  const Product& product = args.product;
  const WarpPlace place(args);
  const int all_chunks = ceil_div(product.inputs, kChunkElements);
  const int begin = place.first_chunk(place.split, all_chunks);

  copy_codebook<F>();
  prefetch_operands<F, Element>(args, place, begin);
  // Without experts, what follows reads no memory, and so may also be done early.
  if (product.ids.data) wait_for_earlier_kernels();

  const TokenTile<Element> tile(args, place.tile);
  const int expert = tile.count() > 0 ? product.expert_of(tile.token(0)) : product.experts;
  const int end = keep(expert < product.experts ? place.first_chunk(place.split + 1, all_chunks) : begin);
  const Strip<F> strip(product, product.data + expert * product.expert_stride, place.row);
  Sums<Element> sums(tile.count());

  const int rings = shared_memory_start() + kCodebookBytes<F>, ring = rings + warp::index() * kRingBytes;
  const int warps = args.teams * args.strips, x_bytes = args.tile_tokens * TokenLayout<Element>::kPitch;  // of a chunk
  const int teams = keep(args.teams), panel_chunks = keep(args.panel_chunks);
  const int x_step = keep(teams * x_bytes), lead = kStages * teams;
  TwoPlaces stages(ring, Strip<F>::kBytes), panels(rings + warps * kRingBytes, panel_chunks * x_bytes);
  wait_and_admit_next_kernel();

  // A round closes two groups of copies: one with packets of x, if it has any, and one with weights. Before the first
  // panel come two rounds that do nothing else.
  int chunk = begin + place.team - lead;
#pragma unroll 1
  for (int panel = begin - panel_chunks; panel < end; panel += panel_chunks) {
    const int panel_end = min(panel + panel_chunks, end);
    if (panel >= begin) {
      // If a warp waited here for weights too, the slowest of them would hold up the whole block.
      const bool began_last_round = panel > begin && panel_chunks == teams;
      began_last_round ? wait_for_copies<1>() : wait_for_copies<3>();
      __syncthreads();
    }
    if (panel_end < end) tile.copy(panel_end, min(panel_end + panel_chunks, end), panels.current(), x_bytes, warps);
    panels.swap();
    int x = panels.current() + place.team * x_bytes;
#pragma unroll 1
    for (; chunk < panel_end; chunk += teams, x += x_step) {
      commit_copies();
      if (chunk >= begin) {
        wait_for_copies<3>();  // leaves the next round's weights, and the groups of x before and after them
        const Run<F> runs[] = {strip.run(chunk, stages.current(), 0), strip.run(chunk, stages.current(), 1)};
        sums.add(runs, x);
        __syncwarp();
      }
      if (chunk + lead < end) strip.copy(chunk + lead, stages.current());
      commit_copies();
      stages.swap();
    }
  }

  // Each warp leaves its sums in its own ring. A block without chunks may still be copying the codebook.
  wait_for_copies<0>();
  static_assert(kRingBytes >= TokenLayout<Element>::kMaxTokens * kStripRows * sizeof(float));
  sums.for_each([&](int token, float2 pair) {
    if (token < tile.count()) shared_at<float2>(sums_place(ring, token, lane_group())) = pair;
  });
  write_outputs(args, place, tile, rings, kRingBytes, kSumUnit<F, Element>);
}

template <class Config>
cudaError_t launch_linear(const DirectArgs& args, cudaStream_t stream) {
  const LaunchConfig config{
      .grid = dim3(args.splits * args.tiles * ceil_div(args.product.outputs, args.strips * kStripRows)),
      .block = dim3(args.teams * args.strips * warp::kLanes),
      .shared_bytes = static_cast<size_t>(args.shared_bytes),
      .stream = stream,
      .cluster_size = args.splits > 1 ? args.splits : 0,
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
