// SwiGLU for the end of a product, where the tensor cores wait for it.
#pragma once

namespace kernel_grid::sm90 {

// silu(gate) * value by way of tanh, which is one special function where the usual form needs two. The sigmoid is off
// by at most 2^-12, which is below the rounding of a 16-bit result unless the gate is far below zero.
__device__ __forceinline__ float quick_swiglu(float gate, float value) {
  const float half = 0.5f * gate;
  float tanh;
  asm("tanh.approx.f32 %0, %1;" : "=f"(tanh) : "f"(half));
  return fmaf(half, tanh, half) * value;
}

}  // namespace kernel_grid::sm90
