// Row gather and scatter. Rows move in the widest unit, up to 16 bytes, that divides their width
// and both base addresses.
#pragma once

#include "kernels/runtime/device/launch.cuh"
#include "kernels/shared/routing/args.h"
#include "kernels/shared/routing/row_blocks.cuh"

namespace kernel_grid::routing {

template <class Unit>
__device__ void load_units(const Unit* row, int64_t first, int64_t units, Unit (&values)[kLoadsPerThread]) {
#pragma unroll
  for (int i = 0; i < kLoadsPerThread; ++i) {
    if (const int64_t unit = first + i * blockDim.x; unit < units) values[i] = row[unit];
  }
}

template <class Unit>
__device__ void store_units(Unit* row, int64_t first, int64_t units, const Unit (&values)[kLoadsPerThread]) {
#pragma unroll
  for (int i = 0; i < kLoadsPerThread; ++i) {
    if (const int64_t unit = first + i * blockDim.x; unit < units) row[unit] = values[i];
  }
}

template <class Config, class Unit>
__global__ void __launch_bounds__(kRowBlockThreads) copy_rows_kernel(const RowCopyArgs args) {
  const int64_t token = this_row(), units = args.row_bytes / sizeof(Unit);
  if (token >= args.map.tokens) return;
  const auto* source = static_cast<const Unit*>(args.source);
  auto* target = static_cast<Unit*>(args.target);

  for (int64_t first = threadIdx.x; first < units; first += kLoadsPerThread * blockDim.x) {
    Unit values[kLoadsPerThread] = {};
    if constexpr (Config::scatter) {
      load_units(source + token * units, first, units, values);
      for (int64_t slot = 0; slot < args.map.slots; ++slot) {
        const int64_t row = args.map.row(token, slot);
        if (row >= 0 && row < args.mapped_rows) store_units(target + row * units, first, units, values);
      }
    } else {
      const int64_t row = args.map.row(token, 0);
      if (row >= 0 && row < args.mapped_rows) load_units(source + row * units, first, units, values);
      store_units(target + token * units, first, units, values);
    }
  }
}

template <class Config>
cudaError_t launch_copy_rows(const RowCopyArgs& args, cudaStream_t stream) {
  const auto launch = [&]<class Unit>(Unit) {
    const auto [grid, block] = row_blocks(args.map.tokens, args.row_bytes / sizeof(Unit));
    return launch_kernel<copy_rows_kernel<Config, Unit>>({.grid = grid, .block = block, .stream = stream}, args);
  };
  const uintptr_t bits =
      reinterpret_cast<uintptr_t>(args.source) | reinterpret_cast<uintptr_t>(args.target) | args.row_bytes;
  if (bits % 16 == 0) return launch(uint4{});
  if (bits % 4 == 0) return launch(uint32_t{});
  return bits % 2 == 0 ? launch(uint16_t{}) : launch(uint8_t{});
}

}  // namespace kernel_grid::routing
