// Messages between the blocks of a cluster.
//
// Every block has the same layout of shared memory, so a sender names a place in the receiver's memory by its own
// pointer to that place. The receiver's mailbox counts the bytes as they arrive. One delivery is complete when the
// receiver has said how many bytes it expects and they have all come, in either order. The mailbox is then ready for
// the next delivery.
#pragma once

#include <cstdint>

namespace kernel_grid::select {

class Mailbox {
 public:
  // One thread opens each mailbox of its block, and calls publish_opened(). Then all threads of the cluster call
  // announce_open(), and later wait_until_all_open(), before anything is sent. A block that will neither send nor
  // receive may exit instead.
  __device__ __forceinline__ void open() {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" ::"r"(address()) : "memory");
  }
  static __device__ __forceinline__ void publish_opened() {
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }
  static __device__ __forceinline__ void announce_open() {
    asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
  }
  static __device__ __forceinline__ void wait_until_all_open() {
    asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
  }

  // Each stores `value` at `place` in the block of rank `to`, and counts it in that block's copy of this mailbox.
  __device__ __forceinline__ void send_if(bool wanted, int to, const void* place, uint32_t value) const {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0;"
        "  @p st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b32 [%1], %3, [%2]; }" ::"r"(uint32_t(wanted)),
        "r"(in(to, place)), "r"(in(to, this)), "r"(value)
        : "memory");
  }
  __device__ __forceinline__ void send_if(bool wanted, int to, const void* place, uint4 value) const {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %0, 0;"
        "  @p st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32 [%1], {%3, %4, %5, %6}, [%2]; }" ::"r"(
            uint32_t(wanted)),
        "r"(in(to, place)), "r"(in(to, this)), "r"(value.x), "r"(value.y), "r"(value.z), "r"(value.w)
        : "memory");
  }
  __device__ __forceinline__ void send(int to, const void* place, uint64_t value) const {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.b64 [%0], %2, [%1];" ::"r"(in(to, place)),
                 "r"(in(to, this)), "l"(value)
                 : "memory");
  }

  // Exactly one thread of the receiver calls this for each delivery.
  __device__ __forceinline__ void expect(uint32_t bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }

  // Any thread of the receiver may wait. `parity` is 0 for the mailbox's first delivery, 1 for its second, and so on.
  __device__ __forceinline__ void wait(uint32_t parity) const {
    asm volatile(
        "{ .reg .pred done;"
        "  again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;"
        "  @!done bra again; }" ::"r"(address()),
        "r"(parity)
        : "memory");
  }

 private:
  __device__ __forceinline__ uint32_t address() const { return __cvta_generic_to_shared(this); }

  // The address that `place` has in another block.
  static __device__ __forceinline__ uint32_t in(int block, const void* place) {
    const uint32_t local = __cvta_generic_to_shared(place);
    uint32_t remote;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(remote) : "r"(local), "r"(block));
    return remote;
  }

  uint64_t barrier_;
};

}  // namespace kernel_grid::select
