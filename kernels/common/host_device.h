// Lets one function serve nvcc and a host compiler that has no CUDA headers.
#pragma once

#ifdef __CUDACC__
#define DEEP_SELECT_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define DEEP_SELECT_HOST_DEVICE inline
#endif

namespace deep_select {

// For a >= 0 and b > 0.
template <typename A, typename B>
DEEP_SELECT_HOST_DEVICE constexpr auto ceil_div(A a, B b) {
  return (a + b - 1) / b;
}

template <typename A, typename B>
DEEP_SELECT_HOST_DEVICE constexpr auto round_up(A a, B multiple) {
  return ceil_div(a, multiple) * multiple;
}

}  // namespace deep_select
