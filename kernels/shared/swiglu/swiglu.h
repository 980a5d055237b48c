// SwiGLU of one element, in float32, for the GPU and the CPU.
#pragma once

#include "kernels/runtime/device/host_device.h"

namespace kernel_grid {

KERNEL_GRID_HOST_DEVICE float sigmoid(float x) {
#ifdef __CUDA_ARCH__
  return __fdividef(1.0f, 1.0f + __expf(-x));
#else
  return 1.0f / (1.0f + __builtin_expf(-x));
#endif
}

KERNEL_GRID_HOST_DEVICE float swiglu(float gate, float value) { return gate * sigmoid(gate) * value; }

// The gradients of swiglu(gate, value) * scale.
struct SwigluGradient {
  float gate;
  float value;
  float scale;  // this element's share
};

KERNEL_GRID_HOST_DEVICE SwigluGradient swiglu_gradient(float gate, float value, float scale, float upstream) {
  const float z = sigmoid(gate), silu = gate * z, scaled = upstream * scale;
  return {scaled * value * z * (1.0f + gate * (1.0f - z)), scaled * silu, upstream * (silu * value)};
}

}  // namespace kernel_grid
