#include <scale.h>

__global__ void clear_kernel(float* values) { values[threadIdx.x] = 0; }

[[maybe_unused]] static const int registration = registered_arch = __CUDA_ARCH_LIST__;
