// Brings bytes from any address in global memory into shared memory.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <cstdint>

#include "kernels/runtime/device/packet.cuh"

namespace kernel_grid::gguf {

// Copies `size` bytes into `buffer`, which is aligned for packets and has one packet to spare, and returns where they
// begin: at a multiple of Alignment. Reads no byte outside the source. The whole block calls it.
template <int Threads, int Alignment>
__device__ __forceinline__ const uint8_t* stage(uint8_t* buffer, const uint8_t* source, int size) {
  static_assert(Threads >= 2 * kPacketBytes, "each byte outside the whole packets has a thread of its own");
  const int thread = threadIdx.x;
  const int phase = reinterpret_cast<uintptr_t>(source) % kPacketBytes;

  if (phase % Alignment == 0) {
    // The copy keeps the source's offset within a packet, so all but its two ends moves in packets.
    buffer += phase;
    const int head = min(size, -phase & (kPacketBytes - 1));
    const int tail = size - ((size - head) & (kPacketBytes - 1));
#pragma unroll 1
    for (int i = head + thread * kPacketBytes; i < tail; i += Threads * kPacketBytes) {
      __pipeline_memcpy_async(buffer + i, source + i, kPacketBytes);
    }
    __pipeline_commit();
    const int loose = thread < head ? thread : tail + thread - head;
    if (loose < size) buffer[loose] = source[loose];
    __pipeline_wait_prior(0);
  } else {
#pragma unroll 4
    for (int i = thread; i < size; i += Threads) buffer[i] = source[i];
  }
  __syncthreads();  // threads go on to read each other's bytes
  return buffer;
}

}  // namespace kernel_grid::gguf
