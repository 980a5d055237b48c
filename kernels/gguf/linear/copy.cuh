// Shared memory, and asynchronous copies into it from global memory, 16 bytes at a time.
#pragma once

#include "kernels/gguf/linear/args.h"
#include "kernels/runtime/device/packet.cuh"
#include "kernels/runtime/device/warp.cuh"

namespace kernel_grid::gguf {

// Some code is compiled only for sm_90, on which its gain was measured.
#if __CUDA_ARCH__ == 900
inline constexpr bool kIsSm90 = true;
#else
inline constexpr bool kIsSm90 = false;
#endif

// The same value, in a register that it will stay in. ptxas would else work a loop's constants out again in every
// round, from parameters and special registers that are slow to read. The whole warp calls it.
template <class T>
__device__ __forceinline__ T keep(T value) {
  return __shfl_sync(warp::kAllLanes, value, warp::lane());
}

// The pieces of x that wgmma reads need this much.
inline constexpr int kSharedAlignment = 1024;

// Places in shared memory are passed around as their 32-bit addresses, on which alignment can be computed.
__device__ __forceinline__ int shared_memory_start() {
  extern __shared__ __align__(kSharedAlignment) uint8_t shared_memory[];
  return __cvta_generic_to_shared(shared_memory);
}

template <class T>
__device__ __forceinline__ T& shared_at(int address) {
  return *static_cast<T*>(__cvta_shared_to_generic(address));
}

// Two places in shared memory that take turns.
class TwoPlaces {
 public:
  // The whole warp calls it.
  __device__ __forceinline__ TwoPlaces(int first, int bytes) : current_(keep(first)), sum_(keep(2 * first + bytes)) {}

  __device__ __forceinline__ int current() const { return current_; }
  __device__ __forceinline__ int other() const { return sum_ - current_; }
  __device__ __forceinline__ void swap() { current_ = other(); }

 private:
  int current_;
  int sum_;
};

__device__ __forceinline__ int phase_of(const void* address) {
  return reinterpret_cast<uintptr_t>(address) % kPacketBytes;
}

// `source` is aligned. The rest of its line is asked into L2 too, since the next chunk begins there.
__device__ __forceinline__ void copy_packet(int target, const void* source, bool wanted = true) {
  asm volatile(
      "{ .reg .pred p; setp.ne.b32 p, %2, 0; @p cp.async.cg.shared.global.L2::128B [%0], [%1], 16; }" ::"r"(target),
      "l"(source), "r"(int{wanted}));
}

// Copies `size` bytes, which may be a negative number, from any address, and fills the packet up with zeros. The tensor
// has at least `room` bytes from `source` on. An asynchronous copy counts as a read of all 16, however few it takes.
__device__ __forceinline__ void copy_ragged_packet(int target, const uint8_t* source, int size, int room) {
  if (size <= 0) {
    shared_at<uint4>(target) = {};
  } else if (phase_of(source) == 0 && room >= kPacketBytes) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(target), "l"(source),
                 "r"(min(size, kPacketBytes)));
  } else {
#pragma unroll 1
    for (int i = 0; i < kPacketBytes; ++i) shared_at<uint8_t>(target + i) = i < size ? source[i] : 0;
  }
}

// Closes a group of this thread's copies.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits for all but the warp's latest `Pending` groups. The whole warp calls it.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
  __syncwarp();
}

// Asks for `size` bytes to be brought into L2. `threads` threads share the lines, and this is the `thread`-th.
__device__ __forceinline__ void prefetch_lines(const uint8_t* source, int size, int thread, int threads) {
#pragma unroll 1
  for (int i = thread * kL2LineBytes; i < size; i += threads * kL2LineBytes) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(source + i));
  }
}

}  // namespace kernel_grid::gguf
