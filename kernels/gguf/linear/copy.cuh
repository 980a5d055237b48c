// Shared memory, and asynchronous copies into it from global memory, 16 bytes at a time.
#pragma once

#include "kernels/gguf/linear/args.h"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid::gguf {

// The same value, in a register that it will stay in. ptxas would else work a loop's constants out again in every
// round, from parameters and special registers that are slow to read. The whole warp calls it.
template <class T>
__device__ __forceinline__ T keep(T value) {
  return __shfl_sync(warp::kAllLanes, value, warp::lane());
}

// Places in shared memory are passed around as their 32-bit addresses, on which alignment can be computed.
__device__ __forceinline__ int shared_memory_start() {
  extern __shared__ __align__(HopperArgs::kSwizzleBytes) uint8_t shared_memory[];
  return __cvta_generic_to_shared(shared_memory);
}

template <class T>
__device__ __forceinline__ T& shared_at(int address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

__device__ __forceinline__ int phase_of(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % kPacketBytes;
}

// `source` is aligned. The rest of its line is asked into L2 too, since the next chunk begins there.
__device__ __forceinline__ void copy_packet(int target, const void* source, bool wanted = true) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global.L2::128B [%0], [%1], 16; }" ::"r"(target),
      "l"(source), "r"(int{wanted}));
}

// For any address, and a source that ends after `size` bytes, which may be negative. The rest becomes zeros.
__device__ __forceinline__ void copy_ragged_packet(int target, const uint8_t* source, int size) {
  if (size <= 0) {
    shared_at<uint4>(target) = {};
  } else if (phase_of(source) == 0) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source),
                 "r"(min(size, kPacketBytes)));
  } else {
#pragma unroll 1
    for (int i = 0; i < kPacketBytes; ++i) shared_at<uint8_t>(target + i) = i < size ? source[i] : 0;
  }
}

// Closes a group of this thread's copies.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for the oldest of the last `groups` groups.
__device__ __forceinline__ void wait_for_oldest_of(int groups) {
  static_assert(kMaxStages == 4, "the instruction takes a constant, so each depth has a case");
  if (groups == 4) asm volatile("cp.async.wait_group 3;" ::: "memory");
  if (groups == 3) asm volatile("cp.async.wait_group 2;" ::: "memory");
  if (groups == 2) asm volatile("cp.async.wait_group 1;" ::: "memory");
  if (groups == 1) asm volatile("cp.async.wait_group 0;" ::: "memory");
}

// Asks for the whole packets among `size` bytes to be brought into L2. Before sm_90 it does nothing.
__device__ __forceinline__ void prefetch(const uint8_t* source, int size) {
#if __CUDA_ARCH__ >= 900
  const int skipped = -phase_of(source) & (kPacketBytes - 1), whole = (size - skipped) & -kPacketBytes;
  if (whole > 0) asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(source + skipped), "r"(whole));
#endif
}

}  // namespace kernel_grid::gguf
