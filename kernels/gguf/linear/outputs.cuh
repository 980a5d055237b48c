// Which part of the direct product a warp has, and how the warps' sums become outputs.
#pragma once

#include "kernels/gguf/linear/tokens.cuh"

namespace kernel_grid::gguf {

#if __CUDA_ARCH__ == 900
// This only waits. An ordinary arrival would first make all of the thread's writes visible to the whole GPU.
__device__ __forceinline__ void wait_for_cluster() {
  __cluster_barrier_arrive_relaxed();
  __cluster_barrier_wait();
}

// Afterwards, what the threads wrote to their shared memory can be read by the other blocks.
__device__ __forceinline__ void sync_cluster() {
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  wait_for_cluster();
}

// Reads that place in the shared memory of a block of the cluster.
__device__ __forceinline__ float2 read_in_block(int place, int block) {
  const auto* own = &shared_at<float2>(place);
  return *static_cast<const float2*>(__cluster_map_shared_rank(own, block));
}
#else
__device__ __forceinline__ void sync_cluster() {}
__device__ __forceinline__ void wait_for_cluster() {}
__device__ __forceinline__ float2 read_in_block(int place, int) { return shared_at<float2>(place); }
#endif

struct WarpPlace {
  int team;
  int strip;  // within the block
  int split_bits;
  int split;
  int tile;
  int row;  // the strip's first

  __device__ __forceinline__ explicit WarpPlace(const DirectArgs& args) {
    const unsigned index = warp::index();
    team = index / args.strips;
    strip = index - team * args.strips;
    split_bits = kIsSm90 ? __ffs(args.splits) - 1 : 0;
    const unsigned cluster = blockIdx.x >> split_bits, rows = args.tiles == 1 ? cluster : cluster / args.tiles;
    split = blockIdx.x - (cluster << split_bits);
    tile = cluster - rows * args.tiles;
    row = (rows * args.strips + strip) * kStripRows;
  }

  __device__ __forceinline__ int first_chunk(int of_split, int chunks) const { return chunks * of_split >> split_bits; }
};

inline constexpr int kStripPairs = kStripRows / 2;

// Where a warp leaves the sums of a token and a pair of rows.
__device__ __forceinline__ int sums_place(int ring, int token, int pair) {
  return ring + (token * kStripPairs + pair) * sizeof(float2);
}

// Adds the bias and the sums that the warps have left in their rings. All threads of the cluster call it. The warps
// that have the same strip divide the tokens among them, and a lane takes two rows.
template <class Element>
__device__ __forceinline__ void write_outputs(const DirectArgs& args, const WarpPlace& place,
                                              const TokenTile<Element>& tile, int rings, int ring_bytes, float unit) {
  constexpr int kWarpTokens = warp::kLanes / kStripPairs;
  const Product& product = args.product;
  const bool is_split = place.split_bits > 0;
  const int pair = warp::lane() % kStripPairs, row = place.row + 2 * pair, last_row = product.outputs - 1;
  const float2 bias{product.bias_of(min(row, last_row)), product.bias_of(min(row + 1, last_row))};
  is_split ? sync_cluster() : __syncthreads();

  const int first_token = ((place.team << place.split_bits) + place.split) * kWarpTokens;
#pragma unroll 1
  for (int first = first_token; first < tile.count(); first += args.teams * kWarpTokens << place.split_bits) {
    const int index = first + warp::lane() / kStripPairs;
    Element* out = static_cast<Element*>(product.out) + int64_t{tile.token(index)} * product.outputs + row;
    if (index >= tile.count()) continue;
    float2 total{0, 0};
    const int own = sums_place(rings + place.strip * ring_bytes, index, pair);
    const auto add_teams = [&](auto read) {
#pragma unroll
      for (int team = 0; team < DirectArgs::kMaxTeams; ++team) {
        const float2 part = team < args.teams ? read(own + team * args.strips * ring_bytes) : float2{0, 0};
        total = {total.x + part.x, total.y + part.y};
      }
    };
    if (is_split) {
#pragma unroll 1
      for (int split = 0; split < args.splits; ++split) add_teams([&](int at) { return read_in_block(at, split); });
    } else {
      add_teams([](int at) { return shared_at<float2>(at); });
    }
    if (row <= last_row) out[0] = from_float<Element>(fmaf(total.x, unit, bias.x));
    if (row < last_row) out[1] = from_float<Element>(fmaf(total.y, unit, bias.y));
  }
  // A block's shared memory must last while the others read it.
  if (is_split) wait_for_cluster();
}

}  // namespace kernel_grid::gguf
