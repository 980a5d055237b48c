#include <scale.h>

namespace {

__global__ void scale_kernel(float* values, float factor) { values[threadIdx.x] *= factor; }

}  // namespace

int registered_arch = 0;

void scale(float* values, float factor) { scale_kernel<<<1, 32>>>(values, factor); }

const char* greeting() { return GREETING; }
