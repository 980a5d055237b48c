// Barriers in shared memory (mbarrier), and the position in a ring of stages that they guard.
#pragma once

#include <cstdint>

namespace kernel_grid::sm90 {

__device__ __forceinline__ uint32_t shared_address(const void* pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

// The address of the same variable in block `block` of the cluster.
__device__ __forceinline__ uint32_t cluster_address(const void* pointer, int block) {
  uint32_t address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(block));
  return address;
}

// A phase ends when all the arrivals have come, and all the bytes that they announced have been written.
class Barrier {
 public:
  __device__ void initialize(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals) : "memory");
  }

  __device__ void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory"); }

  // Arrives at this barrier's counterpart in block `block` of the cluster.
  __device__ void arrive_in(int block) {
    asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(cluster_address(this, block)) : "memory");
  }

  __device__ void arrive_and_expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }

  // Returns at once. The arrival comes when this thread's earlier calls of copy_word have finished.
  __device__ void arrive_after_words() {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address()) : "memory");
  }

  // Waits for the end of the phase with that parity.
  __device__ void wait(int parity) {
    asm volatile(
        "{ .reg .pred ended;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
        "@!ended bra again; }" ::"r"(address()),
        "r"(parity)
        : "memory");
  }

  __device__ uint32_t address() const { return shared_address(&state_); }

 private:
  uint64_t state_;
};

// Makes the barriers that one thread has initialized usable by the whole cluster. Every thread must call it.
template <int ClusterBlocks>
__device__ __forceinline__ void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  __syncthreads();
  if constexpr (ClusterBlocks > 1) {
    asm volatile("barrier.cluster.arrive.relaxed.aligned;\nbarrier.cluster.wait.aligned;" ::: "memory");
  }
}

// A stage of a ring, and the parity of the phase in which its barriers are on this lap.
template <int Stages>
struct Cursor {
  int index = 0;
  int parity = 0;

  // A new barrier treats the odd phase as ended, so a producer that starts here finds every stage free.
  __device__ static Cursor for_producer() { return {0, 1}; }

  __device__ void operator++() {
    if (++index == Stages) index = 0, parity ^= 1;
  }
};

}  // namespace kernel_grid::sm90
