// An octet as float32 values, on the GPU.
#pragma once

#include "kernels/runtime/device/packet.cuh"
#include "kernels/shared/gguf_formats/format.h"

namespace kernel_grid::gguf {

// The first N elements.
template <OctetFormat F, int N>
__device__ __forceinline__ Packet<float, N> to_floats(const Octet& octet) {
  Packet<float, N> values;
#pragma unroll
  for (int i = 0; i < N; ++i) {
    // As the low byte of the float 2^23, a code is converted without the slow integer-to-float unit.
    constexpr float kBase = 0x1p23f;
    const uint32_t biased = __byte_perm(octet.codes >> 32 * (i / 4), __float_as_uint(kBase), 0x7440 | i % 4);
    values[i] = fmaf(octet.scale, __uint_as_float(biased) - (kBase + F::zero_code), octet.offset);
  }
  return values;
}

}  // namespace kernel_grid::gguf
