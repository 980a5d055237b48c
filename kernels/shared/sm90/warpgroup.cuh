// Warpgroups, and how a block of one producer and two consumers divides its registers among them.
#pragma once

#include <cstdint>

namespace kernel_grid::sm90 {

inline constexpr int kWarpgroupWarps = 4;
inline constexpr int kWarpgroupThreads = 128;

// The most shared memory that a block may have.
inline constexpr int kMaxSharedBytes = 227 * 1024;

// Three warpgroups start with 168 registers a thread, the largest multiple of 8 that fits the multiprocessor's 65,536.
// That is too few for a consumer, which holds 192 registers of sums and results besides its addresses. The producer
// only schedules and starts copies, which it can do in 40, and each consumer takes half of what it gives up.
inline constexpr int kLaunchRegisters = 168;
inline constexpr int kProducerRegisters = 40;
inline constexpr int kConsumerRegisters = kLaunchRegisters + (kLaunchRegisters - kProducerRegisters) / 2;

// A whole warpgroup calls one of these, at the top of its role's branch.
__device__ __forceinline__ void keep_producer_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kProducerRegisters));
}

__device__ __forceinline__ void take_consumer_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kConsumerRegisters));
}

// A barrier for one warpgroup. Each needs a number of its own, from 1 to 15, since __syncthreads has 0.
__device__ __forceinline__ void sync_warpgroup(int barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(kWarpgroupThreads) : "memory");
}

// ptxas moves no instruction across this. It signals an event to the profiler's counters, and has no other effect, but
// it is slow enough to be used sparingly.
__device__ __forceinline__ void stop_reordering() { asm volatile("pmevent 0;" ::: "memory"); }

// True in one lane of a whole warp, always the same one. Unlike a test of the lane's number, it tells the compiler
// that one thread runs the branch, which makes the instructions of TMA cheaper.
__device__ __forceinline__ bool elect_lane() {
  uint32_t elected;
  asm volatile("{ .reg .pred is; elect.sync _|is, 0xffffffff; selp.u32 %0, 1, 0, is; }" : "=r"(elected));
  return elected;
}

}  // namespace kernel_grid::sm90
