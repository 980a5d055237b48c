#pragma once

#include <type_traits>

#include "kernels/runtime/device/packet.cuh"

namespace kernel_grid::grouped_gemm {

// Calls `launch` with the number of elements to move in one access, as an integral_constant: a whole packet if the
// rows of all these matrices allow it, else one.
template <class Element, class Launch, class... Data>
cudaError_t with_widest_packet(int64_t width, Launch launch, const Data*... matrices) {
  const uintptr_t bits = (reinterpret_cast<uintptr_t>(matrices) | ...) | width * sizeof(Element);
  return bits % kPacketBytes == 0 ? launch(std::integral_constant<int, kPacketElements<Element>>{})
                                  : launch(std::integral_constant<int, 1>{});
}

}  // namespace kernel_grid::grouped_gemm
