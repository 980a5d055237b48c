#include <smooth.h>

__global__ void smooth_kernel(float* values) {
  float kept[TERMS];
  float* own = values + threadIdx.x;
#pragma unroll
  for (int i = 0; i < TERMS; ++i) kept[i] = own[i * 256];
  __syncthreads();
  *own = 0;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < TERMS; ++i) own[i * 256] += kept[i];
}

void launch_smooth(float* values) { smooth_kernel<<<1, 256>>>(values); }
