// Sinkhorn normalization in place, with the whole loop in one launch of one block or one cluster.
//
// Each block owns a slab of rows. In a pass it scales its rows and sums its slab's columns. After one barrier, every
// block adds up the sums of all slabs in the same order, so that all get the same column scales and stop together.
#pragma once

#include <cub/block/block_reduce.cuh>

#include "kernels/grouped_gemm/sinkhorn/args.h"
#include "kernels/runtime/device/launch.cuh"

namespace kernel_grid::grouped_gemm {

constexpr float kSinkhornEpsilon = 1e-8f;

// Also makes each block's writes to global memory visible to the others. CUDA's intrinsics are undeclared before sm_90.
__device__ inline void sync_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// A block's rows. A power of two of adjacent lanes shares a row, so that narrow rows still fill a warp.
template <int Threads>
struct Slab {
  static constexpr int kWarps = Threads / 32;

  float* values;
  float* row_scales;
  int64_t rows;
  int64_t columns;
  int lanes;

  __device__ int lane() const { return threadIdx.x % lanes; }
  __device__ int first_row() const { return threadIdx.x / lanes; }
  __device__ int row_step() const { return Threads / lanes; }

  __device__ void scale_rows(const float* column_scales, float total_rows) const {
    // Whole warps stay in the loop, for the shuffles.
    for (int64_t base = 0; base < rows; base += row_step()) {
      const int64_t row = base + first_row();
      float sum = 0;
      for (int64_t j = lane(); row < rows && j < columns; j += lanes)
        sum += values[row * columns + j] * column_scales[j];
      for (int distance = 1; distance < lanes; distance *= 2) sum += __shfl_xor_sync(~0u, sum, distance);
      if (row < rows && lane() == 0) row_scales[row] = 1 / (total_rows * (sum + kSinkhornEpsilon));
    }
  }

  __device__ void sum_columns(float* sums, float (&by_warp)[kWarps][32]) const {
    for (int64_t j = lane(); j - lane() < columns; j += lanes) {
      float sum = 0;
      for (int64_t row = first_row(); j < columns && row < rows; row += row_step()) {
        sum += values[row * columns + j] * row_scales[row];
      }
      for (int distance = lanes; distance < 32; distance *= 2) sum += __shfl_xor_sync(~0u, sum, distance);
      by_warp[threadIdx.x / 32][threadIdx.x % 32] = sum;
      __syncthreads();
      if (first_row() == 0 && j < columns) {
        for (int warp = 1; warp < kWarps; ++warp) sum += by_warp[warp][lane()];
        sums[j] = sum;
      }
      __syncthreads();
    }
  }

  // Replaces each value by function(value, row, column).
  template <class Function>
  __device__ void transform(Function function) const {
    for (int64_t row = first_row(); row < rows; row += row_step()) {
      for (int64_t j = lane(); j < columns; j += lanes) {
        values[row * columns + j] = function(values[row * columns + j], row, j);
      }
    }
  }
};

template <class Config>
__global__ void __launch_bounds__(Config::threads) sinkhorn_kernel(const SinkhornArgs args) {
  using Reduce = cub::BlockReduce<float, Config::threads>;
  __shared__ typename Reduce::TempStorage reduce_storage;
  __shared__ float by_warp[Config::threads / 32][32];

  const int64_t columns = args.columns;
  const int64_t first = args.rows * blockIdx.x / Config::blocks, end = args.rows * (blockIdx.x + 1) / Config::blocks;
  Slab<Config::threads> slab{args.matrix + first * columns, args.workspace + first, end - first, columns, 1};
  while (slab.lanes < 32 && slab.lanes < columns) slab.lanes *= 2;
  float* const column_scales = args.workspace + args.rows + blockIdx.x * columns;

  slab.transform([](float cost, int64_t, int64_t) { return expf(cost); });
  for (int64_t j = threadIdx.x; j < columns; j += Config::threads) column_scales[j] = 1;
  __syncthreads();

  for (int64_t pass = 0; pass < args.max_passes; ++pass) {
    // Passes alternate between two buffers, since a block may start a pass while another still reads the last.
    float* const sums = args.workspace + args.rows + (1 + pass % 2) * Config::blocks * columns;
    slab.scale_rows(column_scales, args.rows);
    __syncthreads();
    slab.sum_columns(sums + blockIdx.x * columns, by_warp);
    if constexpr (Config::blocks > 1) sync_cluster();

    float change = 0;
    for (int64_t j = threadIdx.x; j < columns; j += Config::threads) {
      float sum = 0;
      for (int block = 0; block < Config::blocks; ++block) sum += sums[block * columns + j];
      const float scale = 1 / (columns * (sum + kSinkhornEpsilon));
      change += fabsf(scale - column_scales[j]);
      column_scales[j] = scale;
    }
    change = Reduce(reduce_storage).Sum(change);
    // Only the first thread has the total. NaN stops the loop too.
    if (!__syncthreads_or(threadIdx.x == 0 && change / columns > args.tolerance)) break;
  }
  slab.transform([&](float value, int64_t row, int64_t j) { return slab.row_scales[row] * value * column_scales[j]; });
}

template <class Config>
cudaError_t launch_sinkhorn(const SinkhornArgs& args, cudaStream_t stream) {
  constexpr int kCluster = Config::blocks > 1 ? Config::blocks : 0;
  return launch_kernel<sinkhorn_kernel<Config>>(
      {.grid = Config::blocks, .block = Config::threads, .stream = stream, .cluster_size = kCluster}, args);
}

}  // namespace kernel_grid::grouped_gemm
