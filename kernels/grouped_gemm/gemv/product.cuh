// The grouped product for so few rows that hardly any two share a group. Each row is multiplied on its own.
#pragma once

#include "kernels/grouped_gemm/gemv/dot.cuh"
#include "kernels/grouped_gemm/gmm/groups.cuh"

namespace kernel_grid::grouped_gemm::gemv {

// The group of a row, which is the number of groups that end at or before it. If no group owns the row, that is at
// least sizes.groups. A whole warp calls it.
__device__ __forceinline__ int group_of(int row, const GroupSizes& sizes) {
  // A lane reads several sizes at once, so that most layers cost one wait for memory.
  constexpr int kLaneGroups = 4;
  int group = 0;
  for (int first = 0, first_row = 0; first < sizes.groups && first_row <= row; first += kLanes * kLaneGroups) {
    int ends[kLaneGroups];
#pragma unroll
    for (int i = 0; i < kLaneGroups; ++i) {
      ends[i] = (i > 0 ? ends[i - 1] : 0) + clamped_size(sizes, first + warp::lane() * kLaneGroups + i, row + 1);
    }
    const int lane_rows = ends[kLaneGroups - 1], lane_end = first_row + warp::inclusive_sum(lane_rows);
    int ended = 0;
#pragma unroll
    for (const int end : ends) ended += lane_end - lane_rows + end <= row;
    group += warp::sum(ended);
    first_row = warp::broadcast(lane_end, kLanes - 1);
  }
  return group;
}

// Block (row, i) makes the i-th run of kBlockRows results.
template <class Config>
__global__ void __launch_bounds__(Config::threads, Config::blocks)
    product_kernel(const __grid_constant__ ProductArgs args) {
  using Weight = typename Config::Weight;
  constexpr int N = kPacketElements<Weight>;
  const int row = blockIdx.x, column = blockIdx.y * kBlockRows;
  const Weight* a = static_cast<const Weight*>(args.a) + int64_t{row} * args.b.depth;
  wait_and_admit_next_kernel();
  const int group = group_of(row, args.sizes), depth = group < args.sizes.groups ? args.b.depth : 0;

  float sums[kBlockRows] = {};
#pragma unroll 1
  for (unsigned k = threadIdx.x * N; k < depth; k += blockDim.x * N) {
    const Strip<Config, kBlockRows> weights(args.b, group, column, k);
    const float scale =
        kIsFloat8<Weight> ? args.a_scales[row * args.scale_row_stride + k / kScaleBlock * args.scale_block_stride] : 1;
    weights.add_products(unpack<Weight>(*reinterpret_cast<const uint4*>(a + k)), scale, sums);
  }
  const float total = block_total<Config>(sums);
  if (threadIdx.x < kBlockRows) args.c.store(int64_t{row} * args.b.rows + column + threadIdx.x, total);
}

template <class Config>
cudaError_t launch_product(const ProductArgs& args, cudaStream_t stream) {
  const dim3 grid(args.rows, args.b.rows / kBlockRows);
  return launch_kernel<product_kernel<Config>>(blocks_for<Config>(grid, args.b.depth, stream), args);
}

}  // namespace kernel_grid::grouped_gemm::gemv
