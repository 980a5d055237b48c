// The instructions of top-k that CUDA C++ does not offer. Those for clusters are in mailbox.cuh.
//
// The functions whose names end in _if are predicated instructions. Of an `if`, the compiler would make a branch
// to skip the work on the operands. A branch takes some 30 cycles, and a short row has only a few thousand in all.
#pragma once

#include <cstdint>

#include "kernels/shared/select/ptx.cuh"

namespace kernel_grid::topk::gpu::ptx {

using select::ptx::prefetch;

__device__ __forceinline__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Loads from global memory by way of L1. Where a pointer has been rounded as an integer, the compiler no longer knows
// that it is global, and would use a slower instruction. Being volatile, these stay behind the wait for earlier
// kernels.
__device__ __forceinline__ uint4 load(const uint4* from) {
  uint4 to;
  asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(to.x), "=r"(to.y), "=r"(to.z), "=r"(to.w) : "l"(from));
  return to;
}

__device__ __forceinline__ uint32_t load(const uint32_t* from) {
  uint32_t to;
  asm volatile("ld.global.u32 %0, [%1];" : "=r"(to) : "l"(from));
  return to;
}

__device__ __forceinline__ uint16_t load(const uint16_t* from) {
  uint16_t to;
  asm volatile("ld.global.u16 %0, [%1];" : "=h"(to) : "l"(from));
  return to;
}

// Starts an asynchronous copy from global to shared memory.
__device__ __forceinline__ void start_copy(uint4* to, const uint4* from) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}

// Makes a group of the copies that this thread has started since the last group.
__device__ __forceinline__ void close_copy_group() { asm volatile("cp.async.commit_group;"); }

// Waits for all but the newest groups of copies.
template <int kNewest>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kNewest) : "memory");
}

// The same shared-memory pointer, held in a register. Where there are clusters, ptxas would otherwise rebuild it from
// the block's rank before nearly every use, and reading that rank is slow. A whole warp calls this.
template <class T>
__device__ __forceinline__ T* pin_shared(T* pointer) {
#if __CUDA_ARCH__ >= 900
  return static_cast<T*>(__cvta_shared_to_generic(__reduce_max_sync(~0u, shared_address(pointer))));
#else
  return pointer;
#endif
}

// These hide a value from the optimizer. It then neither moves work on the value out of a loop, which would take
// registers, nor puts off computing the value until its use.
__device__ __forceinline__ uint32_t opaque(uint32_t word) {
  asm volatile("" : "+r"(word));
  return word;
}

__device__ __forceinline__ uint4 opaque(uint4 v) { return {opaque(v.x), opaque(v.y), opaque(v.z), opaque(v.w)}; }

template <class T>
__device__ __forceinline__ T* opaque(T* pointer) {
  asm volatile("" : "+l"(pointer));
  return pointer;
}

// The leading halves of two float32 values, in one word. Unlike a shift, it keeps every NaN a NaN.
__device__ __forceinline__ uint32_t truncate_to_bfloat16(uint32_t first, uint32_t second) {
  uint32_t pair;
  asm("cvt.rz.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(__uint_as_float(second)), "f"(__uint_as_float(first)));
  return pair;
}

// Adds one to a shared counter. Lanes that name the same counter cost no more than one does.
__device__ __forceinline__ void increment(uint32_t address) {
  asm volatile("red.shared.add.u32 [%0], 1;" ::"r"(address) : "memory");
}

// Adds less than 256, for few lanes at a time. If ptxas saw that all lanes name one counter, it would first combine
// their amounts, which takes longer. So the address seems to depend on the amount.
__device__ __forceinline__ uint32_t fetch_add(uint32_t* counter, uint32_t amount) {
  const uint32_t address = shared_address(counter) + (opaque(amount) & ~0xFFu);
  uint32_t before;
  asm volatile("atom.shared.add.u32 %0, [%1], %2;" : "=r"(before) : "r"(address), "r"(amount) : "memory");
  return before;
}

__device__ __forceinline__ void store_shared_if(uint32_t wanted, uint32_t address, uint16_t value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u16 [%1], %2; }" ::"r"(wanted), "r"(address),
               "h"(value)
               : "memory");
}

__device__ __forceinline__ void store_shared_if(bool wanted, uint4* to, uint4 vector, int* other, int word) {
  asm volatile(
      "{ .reg .pred p; setp.ne.u32 p, %0, 0;"
      "  @p st.shared.v4.u32 [%1], {%2, %3, %4, %5};"
      "  @p st.shared.u32 [%6], %7; }" ::"r"(uint32_t(wanted)),
      "r"(shared_address(to)), "r"(vector.x), "r"(vector.y), "r"(vector.z), "r"(vector.w), "r"(shared_address(other)),
      "r"(word)
      : "memory");
}

// The rest are for global memory.
__device__ __forceinline__ void prefetch_if(bool wanted, const void* address) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p prefetch.global.L2 [%1]; }" ::"r"(uint32_t(wanted)),
               "l"(address));
}

__device__ __forceinline__ void load_if(bool wanted, uint4& to, const uint4* from) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %4, 0; @p ld.global.v4.u32 {%0, %1, %2, %3}, [%5]; }"
               : "+r"(to.x), "+r"(to.y), "+r"(to.z), "+r"(to.w)
               : "r"(uint32_t(wanted)), "l"(from));
}

__device__ __forceinline__ void store_if(bool wanted, uint16_t* to, uint16_t value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.u16 [%1], %2; }" ::"r"(uint32_t(wanted)), "l"(to),
               "h"(value));
}

__device__ __forceinline__ void store_if(bool wanted, uint32_t* to, uint32_t value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.u32 [%1], %2; }" ::"r"(uint32_t(wanted)), "l"(to),
               "r"(value));
}

__device__ __forceinline__ void store_if(bool wanted, uint64_t* to, uint64_t value) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.global.u64 [%1], %2; }" ::"r"(uint32_t(wanted)), "l"(to),
               "l"(value));
}

}  // namespace kernel_grid::topk::gpu::ptx
