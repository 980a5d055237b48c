// Lets one function serve nvcc and a host compiler that has no CUDA headers.
#pragma once

#ifdef __CUDACC__
#define KERNEL_GRID_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define KERNEL_GRID_HOST_DEVICE inline
#endif

namespace kernel_grid {

// For a >= 0 and b > 0.
template <typename A, typename B>
KERNEL_GRID_HOST_DEVICE constexpr auto ceil_div(A a, B b) {
  return (a + b - 1) / b;
}

template <typename A, typename B>
KERNEL_GRID_HOST_DEVICE constexpr auto round_up(A a, B multiple) {
  return ceil_div(a, multiple) * multiple;
}

}  // namespace kernel_grid
