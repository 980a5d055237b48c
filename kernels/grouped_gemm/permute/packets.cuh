// How the summing kernels move rows: in packets of floats, whatever the rows hold.
#pragma once

#include <cuda_fp8.h>

#include <type_traits>

#include "kernels/runtime/device/packet.cuh"

namespace kernel_grid::grouped_gemm {

template <class Element>
concept IsFloat8 = std::is_same_v<Element, __nv_fp8_e4m3> || std::is_same_v<Element, __nv_fp8_e5m2>;

// Sixteen FP8 values would be too many floats for the registers, with several packets in flight.
template <class Element>
inline constexpr int kWidePacket = IsFloat8<Element> ? 8 : kPacketElements<Element>;

template <int N, class Element>
__device__ __forceinline__ Packet<float, N> load_row_packet(const Element* source) {
  if constexpr (!IsFloat8<Element>) {
    return load_floats<N>(source);
  } else if constexpr (N == 1) {
    return {static_cast<float>(*source)};
  } else {
    const Packet<Element, N> codes = load_packet<N>(source);
    Packet<float, N> floats;
#pragma unroll
    for (int i = 0; i < N; ++i) floats[i] = static_cast<float>(codes[i]);
    return floats;
  }
}

// FP8 rounds to nearest even, and saturates.
template <int N, class Element>
__device__ __forceinline__ void store_row_packet(Element* destination, const Packet<float, N>& floats) {
  if constexpr (!IsFloat8<Element>) {
    store_floats(destination, floats);
  } else {
    Packet<Element, N> codes;
#pragma unroll
    for (int i = 0; i < N; ++i) codes[i] = Element(floats[i]);
    *reinterpret_cast<Packet<Element, N>*>(destination) = codes;
  }
}

// Calls `launch` with the number of elements to move in one access, as an integral_constant: a whole packet if the
// rows of all these matrices allow it, else one.
template <class Element, class Launch, class... Data>
cudaError_t with_widest_packet(int64_t width, Launch launch, const Data*... matrices) {
  const uintptr_t bits = (reinterpret_cast<uintptr_t>(matrices) | ...) | width * sizeof(Element);
  return bits % (kWidePacket<Element> * sizeof(Element)) == 0
             ? launch(std::integral_constant<int, kWidePacket<Element>>{})
             : launch(std::integral_constant<int, 1>{});
}

}  // namespace kernel_grid::grouped_gemm
