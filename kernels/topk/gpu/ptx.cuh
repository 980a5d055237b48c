// The instructions that neither CUDA C++ nor CuTe offers.
#pragma once

#include <cstdint>

#include "kernels/shared/select/ptx.cuh"

namespace kernel_grid::topk::gpu::ptx {

using select::ptx::prefetch;

// Waits for all but the newest groups of asynchronous copies. CuTe's form lets the compiler move loads across it.
template <int kNewest>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kNewest) : "memory");
}

// The same shared-memory pointer, held in a register. Where there are clusters, ptxas would otherwise rebuild it from
// the block's rank before nearly every use, and reading that rank is slow. A whole warp calls this.
template <class T>
__device__ __forceinline__ T* pin_shared(T* pointer) {
#if __CUDA_ARCH__ >= 900
  return static_cast<T*>(__cvta_shared_to_generic(__reduce_max_sync(~0u, uint32_t(__cvta_generic_to_shared(pointer)))));
#else
  return pointer;
#endif
}

// Adds one to a shared counter. Lanes that name the same counter cost no more than one does.
__device__ __forceinline__ void increment(uint32_t shared_address) {
  asm volatile("red.shared.add.u32 [%0], 1;" ::"r"(shared_address) : "memory");
}

// Without the branch that the compiler would make of it, to skip the work that gave `value`.
__device__ __forceinline__ void store_shared_if(bool wanted, uint16_t* address, uint16_t value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u16 [%1], %2; }" ::"r"(uint32_t(wanted)),
               "r"(uint32_t(__cvta_generic_to_shared(address))), "h"(value)
               : "memory");
}

// Stores into another block of the cluster, and counts the bytes on that block's barrier.
__device__ __forceinline__ void send(uint32_t remote_address, uint32_t value, uint32_t remote_barrier) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%0], %1, [%2];" ::"r"(remote_address),
               "r"(value), "r"(remote_barrier)
               : "memory");
}

__device__ __forceinline__ void send(uint32_t remote_address, uint4 value, uint32_t remote_barrier) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%0], {%1, %2, %3, %4}, [%5];" ::"r"(
                   remote_address),
               "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w), "r"(remote_barrier)
               : "memory");
}

__device__ __forceinline__ void send(uint32_t remote_address, uint64_t value, uint32_t remote_barrier) {
  asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %1, [%2];" ::"r"(remote_address),
               "l"(value), "r"(remote_barrier)
               : "memory");
}

}  // namespace kernel_grid::topk::gpu::ptx
