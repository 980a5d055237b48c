// One kernel for each verdict of the checker. A macro chooses which is compiled.
#include <cstdio>

// Keeps `count` values alive across a barrier, with 32 registers.
template <int count>
__global__ void __launch_bounds__(1024, 2) pressure(float* data) {
#ifdef SHARED_SPILL
  asm volatile(".pragma \"enable_smem_spilling\";");
#endif
  float values[count];
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = data[threadIdx.x + i * 1024];
  __syncthreads();
  data[threadIdx.x] = 0;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < count; ++i) data[threadIdx.x + i * 1024] += values[i];
}

#if defined(VALUES)
template __global__ void pressure<VALUES>(float*);

#elif defined(RECURSION)
__device__ __noinline__ int descend(const int* data, int n) {
  return n < 2 ? data[n] : descend(data, n - 1) * data[n] + descend(data, n - 2);
}
__global__ void recursive(int* data) { data[0] = descend(data, data[1]); }

#elif defined(PRINTF)
__global__ void prints(int a, int b, int c) { printf("%d %d %d", a, b, c); }

#elif defined(ARRAY)
__global__ void indexes(int* data) {
  int values[64];
  for (int i = 0; i < 64; ++i) values[i] = data[i];
  for (int i = 0; i < data[64]; ++i) values[data[i]] += i;
  data[0] = values[data[65]];
}

#elif defined(GUARDED)
__global__ void guarded(int* data) {
#if __CUDA_ARCH__ >= 1000
  *data = 1;
#endif
}

#elif defined(ROW)
// As a grid's row would name it.
namespace row_sm_90a {
struct Config {};
}  // namespace row_sm_90a
namespace family {
template <class Config>
__global__ void owned(int* data) {
  *data = 1;
}
template __global__ void owned<row_sm_90a::Config>(int*);
}  // namespace family

#elif defined(CUB)
// As cub_kernels would name one of CUB's. It takes stack, so that a budget has something to judge.
namespace row_sm_90a::cub {
__global__ void DeviceKernel(int a, int b, int c) { printf("%d %d %d", a, b, c); }
}  // namespace row_sm_90a::cub
#endif
