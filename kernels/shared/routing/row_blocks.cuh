#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>

// The launch shape of kernels that walk rows: threadIdx.x runs along a row and threadIdx.y across
// rows, so that a wide row gets a whole block and narrow rows share one.
namespace kernel_grid::routing {

constexpr int kRowBlockThreads = 256;

// The loads that a thread keeps in flight along a wide row.
constexpr int kLoadsPerThread = 4;

struct RowBlocks {
  dim3 grid;
  dim3 block;
};

// `units` is the number of loads that cover a row. A row gets a power of two of threads.
inline RowBlocks row_blocks(int64_t rows, int64_t units) {
  unsigned lanes = 1;
  while (lanes < 32 && lanes < units) lanes *= 2;
  while (lanes < kRowBlockThreads && lanes * kLoadsPerThread < units) lanes *= 2;
  const unsigned rows_per_block = kRowBlockThreads / lanes;
  return {dim3(static_cast<unsigned>((rows + rows_per_block - 1) / rows_per_block)), dim3(lanes, rows_per_block)};
}

__device__ inline int64_t this_row() { return int64_t{blockIdx.x} * blockDim.y + threadIdx.y; }

}  // namespace kernel_grid::routing
